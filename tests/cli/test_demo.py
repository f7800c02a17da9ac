"""The shipped demo, at smoke scale."""


def test_one_two_and_three_ranks_give_the_same_numbers(residua):
    found = []
    for ranks in (None, 2, 3):
        out = f"on {ranks}"
        words = ("run", "demo", "--scale", "smoke", "--threads", 1, "--out", out)
        outcome = residua.json(*words, ranks=ranks)
        assert outcome["computed"] == outcome["tasks"]
        tasks = residua.json("status", out)["tasks"]
        assert {task["state"] for task in tasks} == {"done"}
        found.append({task["id"]: task["result_hash"] for task in tasks})
    assert found[0] == found[1] == found[2]

    text = residua.report(out)
    assert "training study" in text and "ranking study" in text
    assert max(map(len, text.splitlines())) <= 100
