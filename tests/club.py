"""A site with a login."""

from urllib.parse import parse_qs

from tests.site import links, redirect

PASSWORD = "correct horse&1"


class Club:
    """A site whose sessions last for so many requests. A guest gets 200 and another text."""

    def __init__(self, serve, pages=12, lasts=10**6):
        self.pages, self.lasts, self.sessions = pages, lasts, {}
        self.site = serve({"/robots.txt": 404, "/login": self.login, "*": self.page})

    def login(self, hit):
        if hit.method == "GET":
            return '<input name="token" value="t1">'
        form = parse_qs(hit.body.decode())
        if form != {"user": ["ann"], "password": [PASSWORD], "token": ["t1"]}:
            return "<p>Wrong password"
        id = f"session-secret-{len(self.sessions):04d}"
        self.sessions[id] = self.lasts
        return redirect("/welcome", Set_Cookie=f"s={id}; HttpOnly")

    def page(self, hit):
        id = hit.headers.get("cookie", "").removeprefix("s=")
        self.sessions[id] = self.sessions.get(id, 0) - 1
        if self.sessions[id] < 0:
            return "<p>guest"
        return f"<p>member <a href='mailto:?{id}'>{id}</a></p>" + links(*(f"/{n}" for n in range(self.pages)))

    @property
    def logins(self):
        return [hit.method for hit in self.site.hits("/login")].count("POST")
