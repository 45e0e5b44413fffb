"""Builds index/ from kb/, with one passage for each paragraph."""

import shutil

from langchain_core.documents import Document

from .store import INDEX, ROOT, open_store


def main() -> None:
    passages = [
        Document(paragraph.strip(), metadata={"source": path.name})
        for path in sorted((ROOT / "kb").glob("*.md"))
        for paragraph in path.read_text(encoding="utf-8").split("\n\n")
        if not paragraph.startswith("#")
    ]
    shutil.rmtree(INDEX, ignore_errors=True)
    open_store().add_documents(passages)
    print(f"Indexed {len(passages)} passages.")


if __name__ == "__main__":
    main()
