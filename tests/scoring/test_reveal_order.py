import pytest

from scoring.reveal_order import merge_orders


def tiers(text):
    return [sorted(tier.split("=")) for tier in text.split(">")]


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ("A>B>C A>B>C", "A>B>C"),
        ("A>B>C A=B>C", "A=B>C"),
        ("C>B>A C>A=B", "C>A=B"),
        ("A=B=C A=B=C", "A=B=C"),
        ("A A", "A"),
        ("A>B>C>D A=B>C=D", "A=B>C=D"),
    ],
)
def test_a_pair_that_only_some_readers_order_is_tied(orders, expected):
    assert merge_orders([tiers(order) for order in orders.split()], 2) == tiers(expected)


@pytest.mark.parametrize(
    "orders",
    [
        pytest.param("A>B=C A=B>C", id="the pairs form no tiers"),
        pytest.param("A>B>C B>A>C", id="a pair is ordered oppositely"),
        pytest.param("A>B>C A>B", id="different units are ranked"),
        pytest.param("A>B A=B", id="no pair stays ordered"),
    ],
)
def test_two_readers_are_in_dispute_when(orders):
    assert merge_orders([tiers(order) for order in orders.split()], 2) is None


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ("A>B>C A>B>C C>B>A", "A>B>C"),
        ("A>B>C B>A>C A>C>B", "A>B>C"),
        ("A>B>C A>B>C A>B", "A>B>C"),
        ("A>B>C B>C>A C>A>B", None),
        ("A>B>C B>A>C A=B>C", None),
        ("A>B A>C B>C", None),
    ],
)
def test_under_majority_each_pair_takes_the_relation_that_a_quorum_gives(orders, expected):
    assert merge_orders([tiers(order) for order in orders.split()], 2) == (expected and tiers(expected))
