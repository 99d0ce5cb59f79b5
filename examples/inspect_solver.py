"""`focus` as a solver of inspect-ai, which needs `pip install inspect-ai`.

inspect eval examples/inspect_solver.py --model none
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

from hybrid_icfa import Budget, LocalModel, afocus, scorers


@solver
def focused(model, tokens=600):
    """Takes the place of `generate()`. Its checks come from a sample's metadata, never from its target."""

    async def solve(state, generate):
        result = await afocus(
            [{"role": message.role, "content": message.text} for message in state.messages],
            model=model,
            scorers=[scorers.keywords(state.metadata["keywords"])],
            budget=Budget(tokens=tokens),
            seed=state.epoch,
        )
        state.output = ModelOutput.from_content(model.name, result.text)
        state.output.usage = ModelUsage(
            input_tokens=result.usage.prompt_tokens,
            output_tokens=result.usage.completion_tokens,
            total_tokens=result.usage.prompt_tokens + result.usage.completion_tokens,
        )
        state.messages.append(state.output.message)
        state.store.set("search", result.model_dump(mode="json"))
        return state

    return solve


@task
def sentences():
    samples = [
        Sample("Write one sentence about a park.", target="dog", metadata={"keywords": ["dog", "frisbee"]}),
        Sample("Write one sentence about a port.", target="boat", metadata={"keywords": ["boat", "rope"]}),
    ]
    return Task(dataset=samples, solver=focused(LocalModel()), scorer=includes())
