"""phpBB's two forms: for an account, and for a forum's own password."""

from collections.abc import Mapping

from trotline import Blocked, Element, Page, Refused, Retry, Session, SpiderError
from trotline.sites.forums.phpbb.frame import Frame

_FORM = 'form:has(input[name="password"])'
_CAPTCHA = '[name="confirm_id"], [name="qa_confirm_id"], .g-recaptcha, .h-captcha, .cf-turnstile'
_SETTLING = 1.1  # phpBB refuses a form that comes back within the second in which it was made


def log_in(session: Session, start: str, passwords: Mapping[int, str], *, as_member: bool) -> None:
    frame = Frame(session.get(_beside(start, "ucp.php?mode=login")) if as_member else session.get(start))
    if not frame.is_phpbb:  # with rewritten URLs, the start need not be in the board's own folder
        frame = Frame(session.get(Frame(session.get(start)).root + "ucp.php?mode=login"))
    if as_member and not frame.is_members_view:
        _enter_account(session, frame.page)
    for forum, password in passwords.items():
        locked = Frame(session.get(f"{frame.root}viewforum.php?f={forum}"))
        if locked.wants_forum_password:
            form = next(form for form in locked.page.all(_FORM) if not form.first('[name="username"]'))
            if Frame(_submit(session, locked.page, form, {"password": password})).wants_forum_password:
                raise SpiderError(f"forum {forum} does not take the password in `passwords`")


def _enter_account(session: Session, page: Page) -> None:
    form = page.first(f"{_FORM}#login") or page.first(f'{_FORM}:has([name="username"])')
    if form is None:
        raise SpiderError("the board shows no login form. It shows none to a User-Agent on its list of bots")
    if form.first(_CAPTCHA):
        raise Blocked("its login form has a CAPTCHA")
    # "Remember me" renews a session when the address changes, as a Lambda function's does.
    answer = _submit(
        session, page, form, {"username": session.username, "password": session.password, "autologin": "on"}
    )
    if Frame(answer).is_members_view:
        return
    if "mode=login" in answer.url or answer.first(".error"):
        raise Refused(answer.text(".error") or answer.text("#message p"))
    raise Retry("the board took the password, and then forgot the session")


def _submit(session: Session, page: Page, form: Element, fields: dict[str, str]) -> Page:
    hidden = {each["name"]: each.attr("value") or "" for each in form.all('input[type="hidden"][name]')}
    session.wait(_SETTLING)
    return session.post(form.attr("action") or page.url, form=hidden | fields | {"login": "Login"})


def _beside(url: str, script: str) -> str:
    """Return the URL of a script in the same folder as `url`.

    A URL that ends in a bare name, such as /forum, is taken for a folder.
    """
    path = url.partition("?")[0]
    is_file = "." in path.rpartition("/")[2] and path.count("/") > 2
    return f"{path.rpartition('/')[0] if is_file else path.rstrip('/')}/{script}"
