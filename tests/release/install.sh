#!/usr/bin/env bash
# The checks that are too slow for every commit, on what is committed. Name some, or none for all:
#   packages  a wheel, an sdist, a git URL and a clone, each in a clean environment, run the examples
#   lowest    the tests, on the lowest versions that pyproject.toml allows
#   newest    the tests, on $NEWEST_PYTHON and the newest versions
#   editor    the schemas, in yaml-language-server
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
pytest=$repository/.venv/bin/pytest
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$repository" "$scratch/clone"
cd "$scratch/clone"

environment() { # NAME PYTHON REQUIREMENT...
  "$2" -m venv "$scratch/$1"
  "$scratch/$1/bin/pip" install --quiet "${@:3}"
}

packages() {
  environment builder python3 build
  "$scratch/builder/bin/python" -m build --outdir "$scratch/dist" . >/dev/null
  local number=0
  for source in "$(echo "$scratch"/dist/*.whl)[serve,cache]" \
    "$(echo "$scratch"/dist/*.tar.gz)[serve,cache]" \
    "oloproof[serve,cache] @ git+file://localhost$scratch/clone" ".[serve,cache]"; do
    echo "== $source"
    environment "install$((++number))" python3 "$source" pytest
    OLOPROOF_TEST_PYTHON=$scratch/install$number/bin/python "$pytest" -q -n auto \
      tests/docs/test_walkthroughs.py tests/cli/test_examples.py tests/cli/test_tutorial.py
  done
}

lowest() {
  grep -oE '"[a-z0-9.-]+>=[0-9.]+' pyproject.toml | grep -v hatchling | tr -d '"' |
    sed 's/>=/==/' >"$scratch/lowest.txt"
  environment lowest python3 --constraint "$scratch/lowest.txt" --editable ".[dev,serve,dask,cache]"
  "$scratch/lowest/bin/python" -m compileall -q oloproof
  "$scratch/lowest/bin/pytest" -q -n auto --dist worksteal
}

newest() {
  environment newest "${NEWEST_PYTHON:?set it to an interpreter}" --editable ".[dev,serve,dask,cache]"
  "$scratch/newest/bin/python" -m compileall -q oloproof
  "$scratch/newest/bin/pytest" -q -n auto --dist worksteal
}

editor() {
  npm install --silent --prefix "$scratch/editor" yaml-language-server
  YAML_LANGUAGE_SERVER=$scratch/editor/node_modules/.bin/yaml-language-server \
    "$pytest" -q tests/release/test_editor.py
}

for check in ${*:-packages lowest newest editor}; do
  echo "= $check"
  "$check"
done
