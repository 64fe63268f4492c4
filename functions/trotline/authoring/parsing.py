"""Parses HTML into a tree, within the limits.

The HTML standard's algorithm is quadratic in time and in memory: 13 KB of misnested tags make a tree of 550 MB, and
nothing short of parsing tells such a page from an ordinary one. selectolax parses in one call that cannot be stopped.
So the Lexbor library inside it is given the page piece by piece, and its state is read in between.
"""

import logging
import time
from ctypes import PyDLL, c_char_p, c_size_t, c_uint, c_void_p
from functools import cache
from typing import Any

import selectolax
from selectolax import lexbor
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from trotline.authoring import limits
from trotline.authoring.errors import TooLarge

_PIECE, _LEAST_PIECE = 4096, 64
_OVERSHOOT = 64 * limits.MB  # about the most that one piece may add to the tree
_UNWATCHED_BYTES, _UNWATCHED_ATTRIBUTES, _UNWATCHED_FORMATTING = 4 * _PIECE, 500, 2
_NODE_CHUNK, _ATTRIBUTE_TOKEN, _ATTRIBUTE_NODE = 32 * 1024, 80, 150  # bytes
_SECONDS, _SECONDS_A_BYTE = 0.5, 0.2e-6  # of CPU; a real page takes a fortieth of that for each byte
# The events only copy an <option> into <selectedcontent>, and make a long <select> quadratic.
_OPTIONS = int(LexborDocumentOptions.WO_EVENTS)

# Where Lexbor's structures have the fields that are read here, in words. pyproject.toml pins this version.
_SELECTOLAX = "1.0.2"
_NODES, _TEXTS, _PARSER = 20, 21, 26  # lxb_dom_document_t
_TOKENIZER, _TREE = 0, 1  # lxb_html_parser_t
_DOCUMENT, _OPEN, _FORMATTING = 1, 4, 5  # lxb_html_tree_t
_ATTRIBUTES = 10  # lxb_html_tokenizer_t
_COUNT = 2  # lexbor_array_t and lexbor_dobject_t
_MEMORY = 0  # lexbor_mraw_t
_CHUNK, _CHUNKS = 0, 3  # lexbor_mem_t
_USED, _SIZE = 1, 2  # lexbor_mem_chunk_t
_fields: Any = (c_size_t * 32).from_address
_library = PyDLL(lexbor.__file__)


def _function(name: str, result: type, *arguments: type) -> Any:
    if function := getattr(_library, f"lxb_html_document_{name}", None):
        function.restype, function.argtypes = result, arguments
    return function


_begin = _function("parse_chunk_begin", c_uint, c_void_p)
_feed = _function("parse_chunk", c_uint, c_void_p, c_char_p, c_size_t)
_end = _function("parse_chunk_end", c_uint, c_void_p)


def _address(parsed: LexborHTMLParser) -> int:
    return parsed.root.parent.mem_id  # type: ignore[union-attr]  # there is always an <html> in a document


def _is_as_expected() -> bool:
    """Whether the parser's state can be read. It cannot on Windows, where the library does not export its functions."""
    if selectolax.__version__ != _SELECTOLAX:
        return False  # the probe follows pointers, so another layout could crash the interpreter
    nodes_of, probe = _function("mraw_noi", c_void_p, c_void_p), LexborHTMLParser(b"<p a b c>")
    document = _fields(address := _address(probe))
    if not (nodes_of and _begin and _feed and _end and nodes_of(address) == document[_NODES]):
        return False
    parser = _fields(document[_PARSER])
    attributes = _fields(_fields(parser[_TOKENIZER])[_ATTRIBUTES])
    return bool(_fields(parser[_TREE])[_DOCUMENT] == address and attributes[_COUNT] == 3)


_CAN_WATCH = _is_as_expected()


@cache
def _warn_once() -> None:
    if selectolax.__version__ == _SELECTOLAX:
        cause = "this platform's build of selectolax does not show its parser's state. Crawl only sites that you trust"
    else:
        cause = f"selectolax {selectolax.__version__} is installed. Run: pip install selectolax=={_SELECTOLAX}"
    logging.getLogger(__name__).warning(
        "The limits on parsing HTML are off, so a hostile page can take minutes or all memory: %s", cause
    )


def parse(source: str) -> LexborHTMLParser:
    """Parse HTML into a tree. Raises `TooLarge` if that would take too much time or memory."""
    limits.check_size(len(source), "HTML")
    html = source.encode(errors="ignore")  # as selectolax does with half a surrogate pair
    if not _CAN_WATCH:
        _warn_once()
    if len(html) <= _PIECE or not _CAN_WATCH:
        return LexborHTMLParser(html, options=_OPTIONS)
    parsed = LexborHTMLParser(b"<!doctype html>", options=_OPTIONS)  # quirks mode, once entered, would stay
    document = _address(parsed)
    _begin(document)
    parser = _fields(_fields(document)[_PARSER])
    formatting = _fields(_fields(parser[_TREE])[_FORMATTING])
    attributes = _fields(_fields(parser[_TOKENIZER])[_ATTRIBUTES])
    start, step, watch = 0, _PIECE, None
    bytes_due, attributes_due = _UNWATCHED_BYTES, _UNWATCHED_ATTRIBUTES
    while start < len(html):
        if (end := start + step) < len(html):
            # Lexbor can lose its place in what is cut just after a "<", such as "<![CDATA[".
            end = html.rfind(b">", start, end) + 1 or max(html.rfind(b"<", start + 1, end), 0) or end
        piece, start = html[start:end], end
        if _feed(document, piece, len(piece)):
            raise MemoryError
        # Little harm can be done with less than this, and most pages end without a closer look.
        if start > bytes_due or formatting[_COUNT] > _UNWATCHED_FORMATTING or attributes[_COUNT] > attributes_due:
            watch = watch or _Watch(document)
            step = watch.next_step(start, attributes[_COUNT], formatting[_COUNT])
            bytes_due = min(start + _UNWATCHED_BYTES, len(html) - 1) if step == _PIECE else start
            attributes_due = attributes[_COUNT] + _UNWATCHED_ATTRIBUTES
    _end(document)
    return parsed


def check(source: str) -> None:
    """Raise `TooLarge` if parsing this HTML would take too much time or memory."""
    if len(source) > _PIECE:
        parse(source)


class _Watch:
    def __init__(self, address: int) -> None:
        document = _fields(address)
        self._open = _fields(_fields(_fields(document[_PARSER])[_TREE])[_OPEN])
        self._nodes = _fields(_fields(document[_NODES])[_MEMORY])
        self._texts = _fields(_fields(document[_TEXTS])[_MEMORY])
        self._text_chunks = self._text_size = self._looks = self._heaviest_tag = 0
        self._began = 0.0
        self._last_node = self._read_by_then = (0, 0)

    def next_step(self, read: int, attributes: int, formatting: int) -> int:
        """Return how many more bytes the parser may be given before the next check, or raise `TooLarge`."""
        if self._open[_COUNT] > limits.NESTING + len(("html", "body")):
            raise TooLarge(f"its elements are nested more than {limits.NESTING:,} deep")
        size = self._size(attributes)
        if size > limits.TREE:
            raise limits.too_large(f"its elements take more than {limits.TREE // limits.MB} MB of memory")
        self._check_time(read)
        # Each new paragraph gets a copy of every formatting element that was left open, with its attributes.
        copied = self._unfinished_tag(read, attributes) + formatting * self._heaviest_tag
        if formatting > _UNWATCHED_FORMATTING:
            copied = size
        return min(max(len("<p>x") * _OVERSHOOT // (copied + 1), _LEAST_PIECE), _PIECE)

    def _size(self, attributes: int) -> int:
        if more := self._texts[_CHUNKS] - self._text_chunks:  # unlike those of nodes, these differ in size
            self._text_chunks += more
            self._text_size += more * _fields(self._texts[_CHUNK])[_SIZE]
        return int(self._nodes[_CHUNKS] * _NODE_CHUNK + attributes * _ATTRIBUTE_TOKEN + self._text_size)

    def _unfinished_tag(self, read: int, attributes: int) -> int:
        """Return the memory that the tag being read will take.

        A tag makes no node until it ends, and then all its attributes are compared.
        """
        last_node = self._nodes[_CHUNKS], _fields(self._nodes[_CHUNK])[_USED]
        if last_node != self._last_node:
            self._last_node, self._read_by_then = last_node, (read, attributes)
            return 0
        read, attributes = read - self._read_by_then[0], attributes - self._read_by_then[1]
        if attributes > limits.ATTRIBUTES:
            raise TooLarge(f"one of its tags has more than {limits.ATTRIBUTES:,} attributes")
        weight = read + attributes * _ATTRIBUTE_NODE
        self._heaviest_tag = max(self._heaviest_tag, weight)
        return weight

    def _check_time(self, read: int) -> None:
        """Raise `TooLarge` if parsing has taken too long.

        This catches the many other ways to make the parser search one long list again and again.
        """
        self._looks += 1
        if not self._looks % 4:
            self._began = self._began or time.thread_time()
            if time.thread_time() - self._began > _SECONDS + read * _SECONDS_A_BYTE:
                raise TooLarge("its markup is so tangled that parsing it takes too long")
