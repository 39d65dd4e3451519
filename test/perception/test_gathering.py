from qual_learner.perception.gathering import Latest


def test_a_value_outlives_one_missed_message_at_its_own_rate_and_no_more():
    latest = Latest(shortest=0.1, longest=5.0)
    for now in (0.0, 1.0):
        latest.put("slow", now, now)
    for now in (0.95, 1.0):
        latest.put("fast", now, now)
    assert latest.values(1.1) == {"slow": 1.0, "fast": 1.0}
    assert latest.values(3.1) == {"slow": 1.0}
    assert latest.values(4.0) == {}


def test_a_source_can_be_alive_and_see_nothing():
    latest = Latest(0.1, 0.1)
    latest.put("robot", None, 0.0)
    assert latest.is_alive("robot", 0.05)
    assert latest.values(0.05) == {}
