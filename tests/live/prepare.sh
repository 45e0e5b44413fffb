#!/usr/bin/env bash
# Puts llama-server and SmolLM2 in the folder given, unless they are there.
set -euo pipefail
folder=$1
mkdir -p "$folder"

if ! command -v llama-server >/dev/null && [ ! -x "$folder/llama/bin/llama-server" ]; then
  micromamba create --yes --quiet --prefix "$PWD/$folder/llama" --channel conda-forge 'llama.cpp=*=cpu*'
fi

if [ ! -f "$folder/smollm2.gguf" ]; then
  python3 -m venv "$folder/tools"
  "$folder/tools/bin/pip" install --quiet gguf numpy huggingface_hub
  "$folder/tools/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir "$folder/smollm2" \
    config.json model.safetensors tokenizer.json tokenizer_config.json
  "$folder/tools/bin/python" "$(dirname "$0")/smollm2_to_gguf.py" "$folder/smollm2" "$folder/partial.gguf"
  mv "$folder/partial.gguf" "$folder/smollm2.gguf"
fi
