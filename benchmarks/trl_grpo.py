"""Takes a few steps of TRL's GRPOTrainer on a CPU, with the harness as the reward.

    pip install torch trl
    python benchmarks/trl_grpo.py [--model NAME] [--steps N]

The problems are so easy that a tiny model solves some and fails some, so the steps have a gradient.
"""

import argparse
import json
import tempfile

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from harness import Reward

FUNCTIONS = [
    ("add(a, b)", "the sum of a and b", "a + b", {(1, 2): 3, (5, -7): -2}),
    ("larger(a, b)", "the larger of a and b", "max(a, b)", {(1, 2): 2, (5, -7): 5}),
    ("square(n)", "n times n", "n * n", {(3,): 9, (-4,): 16}),
    ("is_odd(n)", "whether n is odd", "n % 2 == 1", {(3,): True, (4,): False}),
]


def row(
    signature: str, result: str, value: str, answers: dict[tuple[int, ...], int]
) -> dict[str, object]:
    """A chat prompt, and its problem in HumanEval's shape."""
    name = signature.partition("(")[0]
    claims = "".join(f"    assert candidate{args} == {want}\n" for args, want in answers.items())
    problem = {
        "task_id": f"Demo/{name}",
        "prompt": f'def {signature}:\n    """Return {result}."""\n',
        "canonical_solution": f"    return {value}\n",
        "entry_point": name,
        "test": f"def check(candidate):\n{claims}",
    }
    request = f"Write a short Python function `{signature}` that returns {result}. Only the code."
    return {"prompt": [{"role": "user", "content": request}], "problem": json.dumps(problem)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=4)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=arguments.steps,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=32,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        dataset = Dataset.from_list([row(*function) for function in FUNCTIONS])
        trainer = GRPOTrainer(
            arguments.model, reward_funcs=Reward(jobs=1), args=config, train_dataset=dataset
        )
        trainer.train()
    for step in trainer.state.log_history[:-1]:
        print(f"step {step['step']}: reward {step['reward']:.2f}, gradient {step['grad_norm']:.2f}")


if __name__ == "__main__":
    main()
