"""acme-text, a tiny library that every application depends on, in three releases.

Its one function, `shorten(text, limit)`, keeps `limit` words. The breaking release keeps that many
characters instead, which raises no error but cuts the facts out of the applications' documents.
"""

import json
import zipfile

CURRENT, COMPATIBLE, BREAKING = "1.0.0", "1.0.1", "2.0.0"

PYTHON_BODIES = {
    CURRENT: '" ".join(text.split()[:limit])',
    COMPATIBLE: '" ".join(text.split(maxsplit=limit)[:limit])',
    BREAKING: "text[:limit]",
}
JAVASCRIPT_BODIES = {
    CURRENT: r'text.trim().split(/\s+/).slice(0, limit).join(" ")',
    COMPATIBLE: r'text.trim().split(/\s+/, limit).join(" ")',
    BREAKING: "text.slice(0, limit)",
}


def build_wheel(version, folder):
    info = f"acme_text-{version}.dist-info"
    files = {
        "acme_text/__init__.py": f"def shorten(text, limit): return {PYTHON_BODIES[version]}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: acme-text\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"acme_text-{version}-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


def npm_files(version):
    """What npm would unpack into node_modules/acme-text."""
    manifest = {"name": "acme-text", "version": version, "type": "module", "main": "index.js"}
    return {
        "package.json": json.dumps(manifest),
        "index.js": f"export const shorten = (text, limit) => {JAVASCRIPT_BODIES[version]};\n",
        "index.d.ts": "export function shorten(text: string, limit: number): string;\n",
    }
