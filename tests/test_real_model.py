import pytest

from hybrid_icfa import Budget, LocalModel, ModelError, Strategy, focus, scorers


@pytest.mark.real_model
def test_the_whole_pipeline_runs_on_the_135m_model():
    with LocalModel("SmolLM2-135M-Instruct") as model:
        result = focus(
            "Write one short sentence about a dog in a park.",
            model=model,
            scorers=[scorers.keywords(["dog", "park"]), scorers.max_words(40), scorers.self_score()],
            strategy=Strategy(batch_size=6, max_tokens=200, rho=0.5),
            budget=Budget(candidates=12, tokens=4000),
            seed=0,
        )
        # A wrongly converted model still emits tokens, but knows nothing.
        fact = focus(
            "What is the capital of France?",
            model=model,
            scorers=[lambda text: "Paris" in text],
            strategy=Strategy(temperature=0),
            budget=Budget(candidates=1),
        )

    assert fact.passed
    assert result.passed
    assert "dog" in result.text.lower()
    assert result.criteria
    assert any(candidate.verdicts.get("self_score") for candidate in result.candidates)
    assert any(candidate.parent is not None for candidate in result.candidates)
    assert all(round.ess >= 0.5 * len(round.weights) for round in result.rounds)
    assert 0 < result.usage.completion_tokens <= 4000
    assert not result.usage.estimated
    with pytest.raises(ModelError, match="closed"):
        focus("Hi", model=model)
