"""What only a browser is shown: polls and their voters, moderators, the smiley menu and the login."""

from collections.abc import Iterator

from trotline import Blocked, Click, Element, Entity, Fill, Odd, Page, Refused, Request, Session, SpiderError
from trotline.sites.forums.forum import author
from trotline.sites.forums.proboards.pages import expect, is_guest_view, login_link, number_after, path_of
from trotline.sites.forums.schema import Moderator, Poll, PollOption, PollVoter, User
from trotline.sites.forums.urls import Kind

_CAPTCHA = '.g-recaptcha, .h-captcha, .cf-turnstile, iframe[src*="captcha"]'


def after_click(kind: Kind, id: int, selector: str, stamp: str | None) -> Request:
    return Request(path_of(kind, id), render=Click(selector, optional=True), stamp=stamp, optional=True)


def poll(page: Page, thread: int) -> Iterator[Entity]:
    box = expect(page, "div.poll", "poll")
    yield Poll(thread_id=thread, question=box.text("h3") or Odd(None, "the poll has no h3"))
    for row in box.all('table.results tr[class*="answer-"]'):
        id, votes = number_after("answer-", row["class"]), row.text("span.votes")
        yield PollOption(thread_id=thread, id=id, text=row.text("td.answer"), votes=votes or None)
    for user in _members(page, "#poll-voters .micro-profile"):
        yield user
        yield PollVoter(thread_id=thread, option_id=0, user_id=user.id)


def moderators(page: Page, board: int) -> Iterator[Entity]:
    for user in _members(page, ".micro-profile") if page.first("#moderators-link") else ():
        yield user
        yield Moderator(board_id=board, name=user.name, user_id=user.id)


def log_in(session: Session) -> None:
    page = session.get("/")
    if page.first('a[href*="logout" i]'):
        return
    if not (link := login_link(page)):
        raise SpiderError("the forum's index has no link to a login")
    email = Fill('input[name="email"]', session.username)
    answer = session.browse(link, email, Fill('input[name="password"]', session.password, enter=True))
    if is_guest_view(session.get(page.url)):
        if answer.first(_CAPTCHA) and not answer.text(".error"):
            raise Blocked("its login form has a CAPTCHA")
        raise Refused(answer.text(".error"))


def _members(page: Element, selector: str) -> Iterator[User]:
    for profile in page.all(selector):
        # The avatar may be a link too.
        if link := next((each for each in profile.all("a[data-id]") if each.text()), None):
            yield author(link.text(), number_after("", link["data-id"]))
