"""Mail addresses as people write them. Anything that could be read two ways is a ValueError."""

import re
from email.headerregistry import Address
from email.utils import getaddresses
from typing import Any

_PLAIN = re.compile(r"[A-Za-z0-9_+=&'#$*/?^~-]+(\.[A-Za-z0-9_+=&'#$*/?^~-]+)*@[\w-]+(\.[\w-]+)*")


def mailboxes(given: Any) -> list[Address]:
    """From a list, or from text with commas or semicolons between addresses."""
    lines = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(it, str) and it.strip().isprintable() for it in lines):
        raise ValueError("Write each mail address on one line, as name@example.com")
    pairs = getaddresses([line.replace(";", ",").strip(" ,") for line in lines if line.strip()])
    found = [_address(name, address) for name, address in pairs]
    return list({each.addr_spec.lower(): each for each in found}.values())


def mailbox(given: Any) -> Address:
    found = mailboxes(given)
    if len(found) != 1:
        raise ValueError("Give one mail address")
    return found[0]


def _address(name: str, address: str) -> Address:
    if not _PLAIN.fullmatch(address) or "=?" in name + address:  # =? starts an encoded word
        raise ValueError("Write a mail address as name@example.com or Name <name@example.com>")
    user, _, domain = address.partition("@")
    return Address(name, user, domain.encode("idna").decode())
