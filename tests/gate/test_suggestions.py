"""Which allow rules a denial may suggest."""


def test_no_rule_is_suggested_for_a_secret_outside_the_project(scene):
    assert scene.shell("cat /srv/notes/todo.txt").rules == ("Read(//srv/notes/todo.txt)",)
    assert not scene.shell("cat /srv/keys/id_rsa").rules
