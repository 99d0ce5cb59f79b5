"""pydantic-ai, with the schema enforced by the server and the validators' errors fed back."""

import pydantic_ai
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from evals.claims.rivals import Sampling

pydantic_ai.BANNER_ENABLED = False  # it would stand among the experiment's tables


async def converse(
    client: AsyncOpenAI,
    prompt: str,
    shape: type[BaseModel],
    sampling: Sampling,
    retries: int,
    *,
    schema_in_prompt: bool,
) -> Exception | None:
    """One conversation. It returns why the peer gave up, if it did."""
    model = OpenAIChatModel(
        "model",
        provider=OpenAIProvider(openai_client=client),
        profile={"native_output_requires_schema_in_instructions": schema_in_prompt},
    )
    agent = pydantic_ai.Agent(
        model,
        output_type=pydantic_ai.NativeOutput(shape),
        retries=retries,
        model_settings={"temperature": sampling.temperature, "max_tokens": sampling.max_tokens},
    )
    try:
        await agent.run(prompt, usage_limits=pydantic_ai.UsageLimits(request_limit=None))
    except pydantic_ai.AgentRunError as failure:
        return failure
    return None
