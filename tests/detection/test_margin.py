"""Each equation against values worked out on paper, then what the estimator learns."""

import math

import numpy as np
import pytest

from stillthere import InputError, LargeMarginEmbedding
from stillthere.detection import equations


def by_hand(prototypes=((1, 0), (0, 1)), owners=(0, 1), **settings):
    """W doubles the first feature, and adds the second to the third."""
    model = LargeMarginEmbedding(dimensions=2, **settings)
    model.classes_ = ["cup", "ball"]
    model.embedding_ = np.array([[2.0, 0, 0], [0, 1, 1]])
    model.prototypes_, model.owners_ = np.array(prototypes, float), np.array(owners)
    return model


def test_similarity_is_the_embedded_sample_times_the_prototype():
    # W x = (2, 5).
    model = by_hand(prototypes=[(1, -1), (0.5, 2)])
    assert model.decision_function([[1, 2, 3]]).tolist() == [[-3, 11]]


@pytest.mark.parametrize(("two_sigma_squared", "share"), [(1, 0.731059), (0.5, 0.880797)])
def test_a_margin_of_one_makes_a_class_e_times_as_probable(two_sigma_squared, share):
    shares = equations.class_probabilities(np.array([[3.0, 2.0]]), two_sigma_squared)
    assert shares[0] == pytest.approx([share, 1 - share], abs=1e-6)


def test_objectness_is_a_half_at_one_and_a_half():
    scores = np.array([[1.5, 0], [-3, 1], [2, 2], [-500, -500]])
    expected = [0.5, 0.017986, 0.982014, 0]
    assert equations.objectness(scores, -8, 12) == pytest.approx(expected, abs=1e-6)


def test_probabilities_are_objectness_times_the_softmax_with_background_last():
    # Scores (2, 1): 0.982014 x 0.731059, 0.982014 x 0.268941, and the rest.
    expected = [0.717910, 0.264104, 0.017986]
    assert by_hand().predict_proba([[1, 1, 0]])[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("alpha", "score"), [(0, 1.5), (math.log(3), 1.75), (1000, 2)])
def test_smooth_maximum_runs_from_the_mean_to_the_maximum(alpha, score):
    # The cup's similarities are 2 and 1. With e^α = 3 they weigh 9 and 3: (18 + 3) / 12.
    model = by_hand([(1, 0), (0, 1), (-1, 0)], [0, 0, 1], alpha=alpha)
    assert model.decision_function([[1, 1, 0]])[0] == pytest.approx([score, -2])


@pytest.mark.parametrize(
    ("scores", "target", "lift", "expected"),
    [
        ([3.0, 2.0, -1.0], 0, True, 0),
        ([3.0, 2.5, 3.25], 0, True, 0.5 + 1.25),
        ([1.0, 0.5, -4.0], -1, True, 0),
        ([1.25, 3.0, 0.0], -1, True, 0.25 + 2),
        ([0.5, -1.0, -1.0], 0, False, 0),
        ([0.5, -1.0, -1.0], 0, True, 1.5),
    ],
)
def test_margins(scores, target, lift, expected):
    assert equations.slack(np.array([scores]), np.array([target]), lift)[0] == expected


def test_loss_adds_both_regularisers_to_the_slacks():
    # The ball scores (2, 1): slack 2, and 1 to lift. The background scores (1, 1.5): slack 0.5.
    # ‖W‖² = 6 and ‖U‖² = 2.
    model = by_hand(embedding_penalty=0.5, prototype_penalty=10)
    assert model.loss([[1, 1, 0], [0.5, 1, 0.5]], ["ball", -1]) == pytest.approx(3.5 + 1.5 + 10)


def test_what_scores_under_tau_is_rejected():
    samples = [[0.75, 0, 0], [0.7, 0, 0], [0, 1, 1]]
    assert by_hand().predict(samples).tolist() == ["cup", -1, "ball"]
    assert by_hand(threshold=1.0).predict(samples).tolist() == ["cup", "cup", "ball"]


def test_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    samples, targets = random.normal(size=(30, 4)), random.integers(-1, 3, 30)
    values = [random.normal(size=(3, 4)), random.normal(size=(6, 3))]
    owners = np.array([0, 0, 0, 1, 2, 2])

    def slack():
        scores, _ = equations.smooth_maximum(equations.similarities(samples, *values), owners, 1.5)
        return equations.slack(scores, targets, True)[0]

    gradients = equations.slack_gradients(samples, targets, *values, owners, 1.5, True)
    for value, gradient in zip(values, gradients, strict=True):
        for place in np.ndindex(value.shape):
            before = slack()
            value[place] += 1e-7
            assert (slack() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-3)


def clusters(*placed, seed=0):
    random = np.random.default_rng(seed)
    points = np.vstack([random.normal(centre, 0.25, (40, 2)) for centre, _ in placed])
    labels = [label for _, label in placed for _ in range(40)]
    return np.column_stack([points, np.ones(len(points))]), labels


def accuracy(model, *placed):
    samples, labels = clusters(*placed, seed=1)
    return np.mean(model.predict(samples) == np.array(labels, object))


CUP, BALL, NOTHING = ((3, 0), "cup"), ((0, 3), "ball"), ((0, 0), -1)
OTHER_CUP, DUCK = ((-3, 0), "cup"), ((0, -3), "duck")


def test_fit_reaches_the_optimum_that_calculus_gives():
    # One sample x = 1: the hinge holds w u = 2, and ½ λ w² + ½ γ u² is then least at 2 √(λ γ).
    model = LargeMarginEmbedding(dimensions=1, embedding_penalty=0.1, prototype_penalty=0.4)
    assert model.fit([[1]], [0]).loss([[1]], [0]) == pytest.approx(0.4, abs=0.01)


def test_two_prototypes_separate_a_class_that_one_cannot():
    world = CUP, OTHER_CUP, BALL, NOTHING
    one, two = (LargeMarginEmbedding(prototypes=count).fit(*clusters(*world)) for count in (1, 2))
    assert accuracy(one, *world) < 0.8
    assert accuracy(two, *world) == 1


def test_as_printed_one_class_is_never_lifted_above_the_background():
    assert accuracy(LargeMarginEmbedding(lift=False).fit(*clusters(CUP, NOTHING)), CUP) == 0
    assert accuracy(LargeMarginEmbedding().fit(*clusters(CUP, NOTHING)), CUP, NOTHING) == 1


def test_partial_fit_adds_a_class_and_keeps_the_others():
    model = LargeMarginEmbedding().partial_fit(*clusters(CUP, BALL, NOTHING))
    model.partial_fit(*clusters(DUCK, NOTHING))
    assert model.classes_ == ["ball", "cup", "duck"]
    assert accuracy(model, CUP, BALL, DUCK, NOTHING) > 0.97


def test_a_higher_stay_moves_the_embedding_less():
    def moved(stay):
        model = LargeMarginEmbedding().fit(*clusters(CUP, NOTHING))
        before = model.embedding_
        model.partial_fit(*clusters(OTHER_CUP), stay=stay)
        return np.linalg.norm(model.embedding_ - before)

    assert moved(10_000) < moved(1) / 10


def test_a_new_prototype_learns_a_new_view_and_moves_nothing_else():
    model = LargeMarginEmbedding(embedding_penalty=0.001).fit(*clusters(CUP, BALL, NOTHING))
    embedding, prototypes = model.embedding_.copy(), model.prototypes_.copy()
    assert accuracy(model, OTHER_CUP) == 0
    model.add_prototype("cup", *clusters(OTHER_CUP, BALL, NOTHING))
    assert accuracy(model, CUP, OTHER_CUP, BALL, NOTHING) > 0.97
    assert (model.embedding_ == embedding).all()
    assert (model.prototypes_[:2] == prototypes).all()


@pytest.mark.parametrize("unit", [0.1, 1000])
def test_the_features_may_be_in_any_unit(unit):
    samples, labels = clusters(CUP, BALL, NOTHING)
    assert (
        LargeMarginEmbedding().fit(samples * unit, labels).predict(samples * unit).tolist()
        == labels
    )


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: LargeMarginEmbedding().predict([[1]]), "Call fit first"),
        (lambda: LargeMarginEmbedding().fit([[1], [2]], [0]), "2 samples and 1 labels"),
        (lambda: LargeMarginEmbedding().fit([[np.nan]], [0]), "finite"),
        (lambda: LargeMarginEmbedding().fit([[1]], [-1]), "background"),
        (lambda: LargeMarginEmbedding(prototypes=0), "above 0"),
        (lambda: by_hand().predict([[1, 2]]), "2 features"),
    ],
)
def test_misuse_is_named(misuse, words):
    with pytest.raises(InputError, match=words):
        misuse()
