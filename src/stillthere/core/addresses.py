"""URLs, named without the passwords and tokens that any part of them may hold."""

from __future__ import annotations

import os
import re

# `Path` leaves one slash of the two. A folder's name may end in a colon too, so then the scheme
# must be a known one.
_SCHEME = re.compile(
    r"(?:([a-z][a-z0-9+.-]+)://|(https?|rtsps?|rtmp[est]?|s?rtp|srt|tcp|udp|s?ftps?|s3)"
    r":[/\\])",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:^|(?<=@))(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:[0-9]{1,5})?(?=[/\\?#]|\Z)")
_SURELY_A_HOST = re.compile(r"\[.*\]|[0-9]{1,3}(\.[0-9]{1,3}){3}|localhost")
# A password may hold spaces, so after `user:` a URL runs on to the line's @.
_IN_TEXT = re.compile(
    rf"(?<![a-z0-9]){_SCHEME.pattern}"
    r"(?:[^\s/@:\[]+:(?![0-9]{1,5}[.,:;)'\"]*[\s/])(?:(?!://)[^\n@])*@)?\S*",
    re.IGNORECASE,
)
_PUNCTUATION = ".,:;)'\"`>"


def is_address(source: object) -> bool:
    """Whether it is a URL, also one that has been through `Path`."""
    return isinstance(source, str | os.PathLike) and bool(_SCHEME.match(os.fsdecode(source)))


def shown(source: object) -> str:
    """Only scheme://host:port of a URL, and any other source as it is.

    Where a piece of a password cannot be told from the host, the host is left out too.
    """
    text = os.fsdecode(source) if isinstance(source, os.PathLike) else str(source)
    scheme = _SCHEME.match(text)
    if scheme is None:
        return text
    hosts = list(_HOST.finditer(text[scheme.end() :]))
    if len(hosts) > 1:
        # People do not escape their passwords, so an @ may stand before the host or after it.
        hosts = [host for host in hosts if _is_beyond_doubt(host)]
    return f"{scheme[1] or scheme[2]}://{hosts[0][0] if hosts else '…'}"


def scrubbed(text: str) -> str:
    """A message with every URL in it as `shown` gives it."""

    def replaced(found: re.Match[str]) -> str:
        address = found[0].rstrip(_PUNCTUATION)
        return shown(address) + found[0][len(address) :]

    return _IN_TEXT.sub(replaced, text)


def _is_beyond_doubt(host: re.Match[str]) -> bool:
    name, port = host.groups()
    return bool(_SURELY_A_HOST.fullmatch(name)) or (host.start() == 0 and "." in name and not port)
