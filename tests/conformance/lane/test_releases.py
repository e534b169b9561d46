"""A feature that the apiserver's release lacks."""

from reports import read_report

OLD = ("--cluster", "local@1.32.3", "--examples", 1, "--seed", 1)


def test_one_that_the_user_names_is_refused_with_the_release_that_it_needs(schedcheck):
    done = schedcheck("run", "reference", "--level", "black-box", "--features", "devices", *OLD)
    assert done.returncode == 2
    assert "devices needs kube-apiserver 1.34 or later, and this is 1.32.3" in done.stderr


def test_one_of_a_built_in_target_is_left_out_with_a_warning(schedcheck, tmp_path):
    done = schedcheck("run", "reference", "--level", "black-box", *OLD)
    assert done.returncode == 0, done.stdout + done.stderr
    [run] = read_report(tmp_path / "results").runs
    assert any(each.startswith("devices needs kube-apiserver 1.34") for each in run.warnings)
