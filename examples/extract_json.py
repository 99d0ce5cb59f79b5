"""Extracts a record from free text, until the JSON fits a pydantic model."""

from pydantic import BaseModel, Field

from hybrid_icfa import Budget, LocalModel, focus, scorers


class Booking(BaseModel):
    name: str
    city: str
    seats: int = Field(ge=1)


MESSAGE = "Hello, this is Mara Okafor. I need a table for 4 in Lisbon on Friday."

fits = scorers.json_schema(
    Booking, requirement='Reply with only this JSON: {"name": ..., "city": ..., "seats": ...}'
)
result = focus(
    f"Extract the booking from this message:\n{MESSAGE}",
    model=LocalModel(),
    scorers=[fits],
    budget=Budget(tokens=1500),
    seed=0,
)
if not result.passed:
    raise SystemExit(f"No reply fitted. The closest was:\n{result.text}")
print(repr(fits.extract(result.text)))  # the text itself may have a fence or prose around the JSON
