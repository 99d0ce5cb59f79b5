import json
import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "inspect_solver.py"
# In a process of its own, since inspect-ai takes over logging and the event loop.
SCRIPT = """
import runpy, sys
import hybrid_icfa, inspect_ai

def reply(prompt):
    return "A dog has a frisbee." if "also use: dog" in prompt else "It is quiet."

hybrid_icfa.LocalModel = lambda: hybrid_icfa.MockModel(reply)
task = runpy.run_path(sys.argv[1])["sentences"]()
inspect_ai.eval(task, model=None, display="none", log_dir=".", log_format="json", ctl_server=False)
"""


def test_inspect_scores_the_focused_answer_and_logs_the_whole_search(tmp_path):
    own_folders = {name: str(tmp_path) for name in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")}
    command = [sys.executable, "-c", SCRIPT, EXAMPLE]
    subprocess.run(command, cwd=tmp_path, env=os.environ | own_folders, check=True)
    (log,) = tmp_path.glob("*sentences*.json")
    park, port = json.loads(log.read_text(encoding="utf-8"))["samples"]

    assert [sample["scores"]["includes"]["value"] for sample in (park, port)] == ["C", "I"]
    assert [turn["content"] for turn in park["messages"]] == [park["input"], "A dog has a frisbee."]
    search = park["store"]["search"]
    assert (search["passed"], len(search["rounds"])) == (True, 2)
    assert park["output"]["usage"]["output_tokens"] == search["usage"]["completion_tokens"] > 5
