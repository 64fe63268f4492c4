import pytest

from trotline import Page
from trotline.engine.http.challenges import is_login_form

FORM = '<form {}><input name="username"><input type="password"></form>'
HIDDEN = FORM.format('style="display: none;"')
POSTS = f"<noscript><div>{'Some words of a post. ' * 20}</div></noscript>"
NOTICE = "<noscript><p>Please enable JavaScript</p></noscript>"


@pytest.mark.parametrize(
    ("path", "html", "expected"),
    [
        ("/t/lenses/1", f"<title>Lenses - Forum</title><body>{POSTS}{HIDDEN}", False),
        ("/t/login/2", f"<title>Login - Support - Forum</title><body>{POSTS}{HIDDEN}", False),
        ("/tag/login", f"<title>Topics</title><body>{POSTS}{HIDDEN}", False),
        ("/u/ann", f"<title>Forum</title><body>{NOTICE}{HIDDEN}", False),
        ("/app", f"<title>App</title><div hidden>{FORM.format('')}</div>", False),
        ("/login?to=/t/1", f"<title>Forum</title><body>{NOTICE}{HIDDEN}", True),
        ("/a", f"<title>Sign in</title><body>{NOTICE}{HIDDEN}", True),
        ("/a", f"<title>Shop</title><body>{HIDDEN}{FORM.format('')}", True),
        ("/a", f'<title>Shop</title><body style="display:none">{FORM.format("")}', True),
    ],
)
def test_a_hidden_form_makes_a_login_page_only_of_one_that_says_so(path, html, expected):
    page = Page(f"https://forum.example{path}", html.encode(), headers={"content-type": "text/html"})
    assert is_login_form(page) is expected
