def test_max_cost_stops_a_session_and_the_next_run_resumes_it(project, model):
    project.plan("- [ ] Write many files\n")
    project.configure(cli="claude")
    project.commit()
    steps = [{"write": f"f{number}.txt", "content": "a\n"} for number in range(40)]
    model.script({"match": "Write many files", "steps": steps})

    for _ in range(2):
        assert "--max-cost is $0.02" in project.run("--max-cost", "0.02", code=4).text
        [session] = project.events("session_ended")
        assert 0.02 <= session["usage"]["cost"] < 0.03
        assert "f0.txt" in project.events("work_kept")[0]["paths"]
    assert project.subjects == ["start"]
