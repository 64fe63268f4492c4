"""The entities of a forum, whatever its software.

No field but a key is required of every page, since each page knows only part of an entity.
"""

import hashlib
import unicodedata
from datetime import datetime

from trotline import Entity, File, Image, field


def guest_id(name: str) -> int:
    """The id of a guest or a deleted user: negative, and the same wherever and whenever the name turns up."""
    spelling = unicodedata.normalize("NFC", " ".join(name.split()))
    # 48 bits, which JavaScript and spreadsheets still hold exactly.
    return -1 - int.from_bytes(hashlib.sha256(spelling.encode()).digest()[:6])


class Site(Entity):
    id: int = field(key=True)
    """Always 1."""
    url: str | None
    name: str | None
    description: str | None
    software: str | None
    language: str | None
    favicon: Image | None
    banner: Image | None
    background: Image | None
    public_profiles: bool = False
    """A guest may read the members' profiles."""
    members_view: bool = False
    """Some page was read as a member, so only the `public_*` entities may be published."""


class Category(Entity):
    id: int = field(key=True)
    name: str
    position: int | None = field(volatile=True)


class Board(Entity):
    id: int = field(key=True)
    name: str
    category_id: int | None = field(refers_to="category")
    parent_id: int | None = field(refers_to="board")
    description: str | None
    position: int | None = field(volatile=True)
    """Among the boards that it is listed with."""
    link: str | None
    """Set if the board is only a link."""
    password_protected: bool = False
    public: bool = False
    """A guest may read its threads."""
    public_files: bool = False
    """A guest may download their attachments too."""


class User(Entity):
    id: int = field(key=True)
    name: str
    """As it is shown."""
    guest: bool = False
    """A guest, or a deleted user."""
    username: str | None
    group: str | None
    rank: str | None
    age: int | None = field(volatile=True)
    birthday: str | None
    """As it is shown, since it often has no year."""
    gender: str | None
    email: str | None
    location: str | None
    website: str | None
    messengers: dict[str, str] | None
    status: str | None
    signature: str | None
    """HTML."""
    signature_images: list[Image]
    registered: datetime | None
    last_online: datetime | None = field(volatile=True)
    post_count: int | None = field(volatile=True)
    avatar: Image | None
    details: dict[str, str] | None
    """The profile's other fields, by their labels."""


class Moderator(Entity):
    board_id: int = field(key=True, refers_to="board")
    name: str = field(key=True)
    user_id: int | None = field(refers_to="user")
    """None for a group."""


class Thread(Entity):
    id: int = field(key=True)
    board_id: int | None = field(refers_to="board")
    title: str
    user_id: int | None = field(refers_to="user")
    sticky: bool = False
    locked: bool = False
    announcement: bool = False
    views: int | None = field(volatile=True)


class Post(Entity):
    id: int = field(key=True)
    thread_id: int = field(refers_to="thread")
    user_id: int = field(refers_to="user")
    author: str
    created: datetime
    subject: str | None
    html: str | None
    """As the forum serves it, with its URLs made absolute. It is not sanitised."""
    text: str | None
    images: list[Image]
    """The pictures in `html`, apart from smilies and attachments."""
    edited: datetime | None
    edited_by: str | None
    edited_by_id: int | None = field(refers_to="user")


class Attachment(Entity):
    id: int = field(key=True)
    post_id: int = field(refers_to="post")
    filename: str | None
    comment: str | None
    file: File


class Poll(Entity):
    thread_id: int = field(key=True, refers_to="thread")
    question: str


class PollOption(Entity):
    thread_id: int = field(key=True, refers_to="poll")
    id: int = field(key=True)
    text: str
    votes: int | None
    """None where the results are hidden."""


class PollVoter(Entity):
    thread_id: int = field(key=True, refers_to="poll")
    option_id: int = field(key=True)
    """0 where the forum says only who has voted."""
    user_id: int = field(key=True, refers_to="user")


class ShoutboxPost(Entity):
    id: int = field(key=True)
    user_id: int = field(refers_to="user")
    author: str
    created: datetime
    html: str | None
    text: str | None


class Smiley(Entity):
    code: str = field(key=True)
    title: str | None
    image: Image


PUBLIC: dict[type[Entity], type[Entity]] = {
    entity: type(f"Public{entity.__name__}", (entity,), {})
    for entity in (
        *(Site, Category, Board, Moderator, Thread, Post, Attachment),
        *(Poll, PollOption, PollVoter, User, ShoutboxPost, Smiley),
    )
}
"""For each type, the one with the same fields in which a member's crawl stores what a guest is shown."""
