"""One entity from the several places in which a page mentions it."""

from trotline import Entity, Results
from trotline.sites.forums.schema import Attachment, Board, Category, Site, Smiley, Thread, User

_KEYS: dict[type, str] = dict.fromkeys((Attachment, Board, Category, Site, Thread, User), "id") | {Smiley: "code"}


def combined(results: Results) -> Results:
    """Merge a step's results so that each user, board and the like comes only once.

    Of two values, the later mention's is kept.
    Mentions may differ with nothing amiss: a logo and a style both give a banner, and a post may bear an old name.
    """
    kept, first, raised = [], dict[tuple[type, str], Entity](), None
    try:
        for each in results:
            if isinstance(each, Entity) and (key := _KEYS.get(type(each))):
                raw = vars(each)
                if (earlier := first.setdefault((type(each), str(raw[key])), each)) is not each:
                    known = vars(earlier)
                    known |= {name: value for name, value in raw.items() if name not in known or _is_given(value)}
                    continue
            kept.append(each)
    except Exception as error:
        raised = error  # what came before a refusal still counts
    yield from kept
    if raised:
        raise raised


def _is_given(value: object) -> bool:
    return value not in (None, "", [])
