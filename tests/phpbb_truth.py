"""Comparing an archive with the database of the recorded phpBB board."""

from datetime import datetime


def minute(text):
    return text and datetime.fromisoformat(text).replace(second=0)


def assert_true_to(truth, view, entities):
    """`entities(type)` gives those of a type, as exported."""

    def readable(kind):
        return [each for each in truth[kind] if view in each["readable_by"]]

    users, threads, posts, boards = (
        {each["id"]: each for each in entities(kind)} for kind in ("user", "thread", "post", "board")
    )
    assert (len(threads), len(posts)) == (truth["counts"][view]["topics"], truth["counts"][view]["posts"])
    for true in readable("topics"):
        thread = threads[true["id"]]
        assert (thread["board_id"], thread["title"], thread["locked"]) == (
            true["forum_id"],
            true["title"],
            true["locked"],
        )
        assert (thread["sticky"], thread["announcement"]) == (
            true["type"] == "sticky",
            true["type"] not in ("sticky", "normal"),
        )
        assert thread["user_id"] == posts[true["first_post_id"]]["user_id"]
    for true in readable("posts"):
        post, edit = posts[true["id"]], true["edit"] or {}
        assert (post["thread_id"], post["author"], post["created"]) == (
            true["topic_id"],
            (true["author_name"] or "Guest"),
            true["created"],
        )
        assert (post["subject"], users[post["user_id"]]["name"], post["_flags"].keys() <= {"images"}) == (
            true["subject"],
            (true["author_name"] or "Guest"),
            True,
        )
        assert post["user_id"] == true["author_id"] if true["author_id"] else post["user_id"] < 0
        assert (minute(post["edited"]), post["edited_by_id"]) == (minute(edit.get("at")), edit.get("by"))
        if true["text"] and "[" not in true["bbcode"] and "http" not in true["bbcode"]:
            assert post["text"].split() == true["text"].split()
    for true in (each for each in truth["forums"] if view in each["listed_for"] and each["type"] != "category"):
        found = boards.pop(true["id"])
        assert (found["name"], found["parent_id"] or found["category_id"], found["link"]) == (
            true["name"],
            true["parent_id"],
            true["link"],
        )
        assert found["description"] == (true["description"] or None)
        assert found["public"] == ("guest" in true["readable_by"]) or true["link"]
    assert boards == {}
    options = [(each["thread_id"], each["id"], each["votes"]) for each in entities("poll_option")]
    assert sorted(options) == sorted(
        (poll["topic_id"], each["id"], each["votes"]) for poll in readable("polls") for each in poll["options"]
    )
    assert {each["thread_id"]: each["question"] for each in entities("poll")} == {
        p["topic_id"]: p["question"] for p in readable("polls")
    }
    files = [
        (each["id"], each["post_id"], each["filename"], each["comment"], each["file"]["sha256"])
        for each in entities("attachment")
    ]
    assert files == [
        (each["id"], each["post_id"], each["filename"], each["comment"], each["sha256"])
        for each in readable("attachments")
    ]
    posters = {post["author_id"] for post in readable("posts")}
    for true in (each for each in truth["users"] if each["id"] in posters or (view == "member" and each["active"])):
        user = users[true["id"]]
        assert (user["name"], user["post_count"], minute(user["registered"])) == (
            true["name"],
            true["post_count"],
            minute(true["registered"]),
        )
        assert (user["avatar"] or {}).get("sha256") == (true["avatar"] or {}).get("sha256")
        assert (user["location"], user["website"]) == (true["fields"].get("location"), true["fields"].get("website"))
        if view == "member" and true["active"]:
            assert (bool(user["signature"]), bool(user["age"]), user["rank"]) == (
                bool(true["signature_text"]),
                bool(true["birthday"]),
                true["rank"],
            )
