from tests.bench.mutants import LOOKED_AT, NEXT_SEED, counts, drawn, install
from tests.bench.mutation import mutants

EVERY = list(mutants())


def named(file, change, code):
    return next(m for m in EVERY if (m.file, m.change) == (file, change) and code in m.code)


def test_each_mutant_of_a_file_is_other_python():
    sources = [each.source() for each in EVERY if each.file == "cache.py"]
    assert all(compile(each, "mutant", "exec") for each in sources)
    assert len(set(sources)) > 0.8 * len(sources) > 20


def test_a_mutant_counts_if_it_works_at_all_and_breaks_a_written_rule(tmp_path):
    cases = {
        named("cache.py", "skip the handler", "def forget"): True,
        named("cache.py", "skip the handler", "def set_node"): False,
        named("scheduler/view.py", "drop the statement", "self.awake.clear()"): False,
    }
    for mutant, expected in cases.items():
        install(mutant, tmp_path)
        assert counts(tmp_path) is expected, mutant


def test_a_new_seed_draws_none_of_the_mutants_that_were_looked_at():
    seen = [each for seed, count in LOOKED_AT.items() for each in drawn(seed)[:count]]
    assert len(set(seen)) == sum(LOOKED_AT.values())
    assert set(drawn(99)) == set(EVERY) - set(seen)


def test_the_next_seed_has_enough_to_draw_from():
    # About one in three counts, and a measurement takes 30.
    assert len(drawn(NEXT_SEED)) >= 150
