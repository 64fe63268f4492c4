"""An invented forum's content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

_OPENED = datetime(2021, 4, 3, 18, 20, tzinfo=UTC)


@dataclass
class Post:
    id: int
    author: int | str
    """A member's id, or a guest's name."""
    html: str
    attachment: str | None = None

    @property
    def created(self) -> datetime:
        return _OPENED + timedelta(minutes=37 * self.id)


@dataclass
class Thread:
    id: int
    board: int
    title: str
    length: int
    post: Callable[[int], Post]
    """A function that makes the post at a position, so that a forum of any size takes no memory."""
    kind: str = "topic"
    poll: tuple[str, dict[str, int]] | None = None


@dataclass
class Forum:
    name: str
    motto: str
    categories: dict[int, str]
    boards: dict[int, tuple[int, str, str]]
    """Each board's category, name and description."""
    members: dict[int, tuple[str, str]]
    """Each member's name and location."""
    threads: dict[int, Thread] = field(default_factory=dict)

    def add(self, board: int, title: str, posts: Sequence[tuple[int | str, str]], kind: str = "topic") -> Thread:
        id = len(self.threads) + 1
        made = [Post(100 * id + position, *post) for position, post in enumerate(posts)]
        self.threads[id] = Thread(id, board, title, len(made), made.__getitem__, kind)
        return self.threads[id]


def riverbank() -> Forum:
    forum = Forum(
        "The Riverbank",
        "Slow water, long lines, tall tales",
        {1: "On the water", 2: "On the porch"},
        {
            3: (1, "Lines and knots", "What holds, and what only looks as if it would."),
            4: (1, "Boats", "Flat bottoms preferred."),
            5: (2, "Tall tales", "Every word is true."),
        },
        {
            2: ("Heron", "The shallows"),
            3: ("Mudlark", "Low tide"),
            4: ("Old Pike", "Under the weir"),
            5: ("Søren", "Upstream"),
        },
    )
    smile = '<img class="smilies" src="./images/smilies/smile.png" alt=":)" title="Smile">'
    quote = "<blockquote><div><cite>Mudlark wrote:</cite>It has never slipped.</div></blockquote>"
    code = "hooks = length / spacing\nif hooks &gt; 25:\n    ask the warden"
    code = f'<div class="codebox"><pre><code>{code}</code></pre></div>'
    forum.add(
        3, "Read this before you cast", [(2, "Be kind, <b>mind the herons</b>, and take your line home.")], "sticky"
    )
    knots = forum.add(
        3,
        "Which knot for a cold morning?",
        [
            (3, f"I swear by the palomar. It has never slipped. {smile}"),
            (4, f"{quote}It slipped in March. I was there."),
            ("A passing otter", "You are all doing it wrong 🦦"),
        ],
    )
    knots.poll = "Your knot?", {"Palomar": 9, "Clinch": 4, "Whatever my fingers manage": 13}
    forum.add(
        3, "Spacing the hooks", [(5, f"My rule:{code}"), (2, 'See also <a href="./viewtopic.php?t=2">the knots</a>.')]
    )
    boat = forum.add(4, "A skiff from two doors", [(5, "Here she is, at sunset."), (3, "Which end is the front?")])
    boat.post(0).attachment = "skiff.png"
    forum.add(
        4, "Tar or paint?", [(4, 'My hull, last autumn: <img src="./uploads/lost.png" alt="Image">'), (2, "Tar.")]
    )
    sizes = ["a hand", "a boot", "an oar", "the dog", "the skiff", "the ferry", "the bridge", "the parish"]
    tales = [
        (2 + n % 4, f"That is nothing. Mine was as long as {sizes[n % 8]}{', twice' * (n // 8)}.") for n in range(23)
    ]
    forum.add(5, "The one that got away", tales)
    return forum
