"""The body of a request to an `http` system: JSON, text or a form. Data stays data in each."""

import json
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any
from urllib.parse import quote_plus, urlencode

from oloproof.config.document import Section
from oloproof.core.canonical import compact
from oloproof.core.values import ABSENT, as_text, parse_json
from oloproof.expr import Template

_STARTS_AS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*(["{\[\]]|$))')
_ONE_PLACEHOLDER = re.compile(r"\{\{(?:(?!\}\}).)*\}\}", re.DOTALL)
_ESCAPED = re.compile(r"\\.", re.DOTALL)


class Form(StrEnum):
    """The ways in which a body can be encoded."""

    DATA = "data"  # A structure or one value, sent as JSON.
    JSON_TEXT = "JSON text"
    TEXT = "text"
    URLENCODED = "form"
    MULTIPART = "multipart form"


class Body:
    """Renders the body of each request."""

    def __init__(self, http: Section, usual: Any) -> None:
        """`usual` is the template of a block that has no `body`."""
        source = http["body"] if "body" in http else usual
        headers = http.child("headers").written.items()
        self._type = next((str(v).lower() for n, v in headers if n.lower() == "content-type"), "")
        self.template = Template(source)
        self.form = self._form_of(source)
        if self.form == Form.JSON_TEXT and not self._is_well_formed():
            hint = "Fix it, or write it as a map. For plain text, set the header Content-Type."
            raise http.error("body", "the body looks like JSON, but is not", hint)

    def render(self, scope: Mapping[str, Any]) -> tuple[Any, dict[str, str]]:
        """What the transport sends, and the headers that describe it."""
        if self.form == Form.JSON_TEXT:
            return self._as_json(lambda piece: piece.evaluate(scope)).encode(), {}
        if self.form == Form.DATA:
            return self.template.render(scope), {}
        rendered = self.template.render(scope)
        if self.form != Form.TEXT and isinstance(rendered, dict):
            return self._as_form(rendered)
        pieces = self.template.pieces(scope)
        text = "".join(self._escaped(text) if is_data else text for text, is_data in pieces)
        headers = {} if self._type else {"content-type": "text/plain; charset=utf-8"}
        return text.encode(errors="replace"), headers

    def _is_well_formed(self) -> bool:
        text = self._as_json(lambda _: 0)
        is_lines = "ndjson" in self._type or "jsonl" in self._type
        documents = filter(str.strip, text.split("\n")) if is_lines else [text]
        return all(parse_json(each) is not ABSENT for each in documents)

    def _form_of(self, source: Any) -> Form:
        is_text = isinstance(source, str)
        if (is_text or isinstance(source, dict)) and "x-www-form-urlencoded" in self._type:
            return Form.URLENCODED
        if (is_text or isinstance(source, dict)) and "multipart/form-data" in self._type:
            return Form.MULTIPART
        may_be_json = not self._type or "json" in self._type
        if not is_text or (may_be_json and _ONE_PLACEHOLDER.fullmatch(source)):
            return Form.DATA
        is_json = "json" in self._type or (may_be_json and _STARTS_AS_JSON.match(source))
        return Form.JSON_TEXT if is_json else Form.TEXT

    def _as_json(self, value_of: Callable[[Any], Any]) -> str:
        """Between quotes a value is escaped as text. Anywhere else it is a whole JSON value."""
        written, is_quoted = [], False
        for piece in self.template.parts:
            if isinstance(piece, str):
                is_quoted ^= _ESCAPED.sub("", piece).count('"') % 2 == 1
                written.append(piece)
            else:
                value = value_of(piece)
                written.append(json.dumps(as_text(value))[1:-1] if is_quoted else compact(value))
        return "".join(written)

    def _escaped(self, text: str) -> str:
        if self.form == Form.URLENCODED:
            return quote_plus(text, errors="replace")
        if "xml" in self._type or "html" in self._type:
            from html import escape

            return escape(text)
        return text

    def _as_form(self, data: dict[str, Any]) -> tuple[bytes, dict[str, str]]:
        """A list repeats its field."""
        fields = [
            (name, as_text(each).encode(errors="replace"))
            for name, value in data.items()
            for each in (value if isinstance(value, list) else [value])
            if each is not None
        ]
        if self.form == Form.URLENCODED:
            return urlencode(fields).encode(), {}
        import httpx

        made = httpx.Request("POST", "/", files=[(name, (None, value)) for name, value in fields])
        return made.read(), {"content-type": made.headers.get("content-type", self._type)}
