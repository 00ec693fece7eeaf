"""The marks that models and their chat templates put around reasoning, answers and turns.

Each is a regular expression with no group that captures.
"""

from typing import NamedTuple


class Reasoning(NamedTuple):
    """One way to mark reasoning. Only its own closing mark ends it."""

    opens: str
    closes: str


def _tag(name: str) -> Reasoning:
    return Reasoning(f"<{name}>", f"</{name}>")


# Decoded without its special tokens, a reply of gpt-oss starts like "analysisWe need to".
# A sentence or a statement that starts with that word goes on in another way.
_BARE_ANALYSIS = r"\A ?analysis(?!_| [a-z]| *[=:(.,\[])"

REASONING = (
    # DeepSeek, Qwen, GLM and most others. Seed, MiniMax, ERNIE, Hunyuan and K2 add to the name.
    _tag(r"(?:seed:|mm:|ernie:|ifm\|)?think(?:_fast|_faster|:\w+)?"),
    _tag("thinking"),
    _tag("thought"),
    _tag("reasoning"),
    # gpt-oss
    Reasoning(
        r"<\|channel\|>(?:analysis|commentary)(?:<\|message\|>)?"
        rf"|assistant(?:analysis|commentary)|{_BARE_ANALYSIS}",
        r"<\|channel\|>final(?: ?<\|constrain\|> ?\w+)?<\|message\|>|assistantfinal",
    ),
    # Gemma
    Reasoning(r"<\|channel>(?:thought)?", r"<channel\|>"),
    # Mistral
    Reasoning(r"\[THINK\]", r"\[/THINK\]"),
    # Kimi
    Reasoning("◁think▷", "◁/think▷"),
    Reasoning(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),
    # Command
    Reasoning(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    # OpenThinker
    Reasoning(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    # Apertus
    Reasoning(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    # PLaMo
    Reasoning(r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    # Inkling
    Reasoning(r"<\|content_thinking\|>", r"<\|content_text\|>"),
    # Ergo
    Reasoning("<ctrl1>", "<ctrl2>"),
    # Muse
    Reasoning(
        r"to=self<\|message\|>|\A ?to=self(?![.,)])",
        r"to=user<\|message\|>|assistant to=user(?:<\|message\|>)?|assistant<\|message\|>",
    ),
)

# How every mark begins, but for those that stand only at the start of a reply. A search is
# several times faster if it tries the marks only there.
BEGINNINGS = (r"<[^\s=]", r"\[/?THINK", "◁", "assistant", "to=")
BEGINNING = rf"(?={'|'.join(BEGINNINGS)}|\A)"
# How the marks that stand only at the start of a reply begin.
FIRST_WORDS = r"\s*(?:analysis|Here)"

# Granite 3 marks both parts in plain English. Any model may write the first half alone.
SPOKEN_REASONING = r"\A\s*Here(?:'s| is) my thought process:[\s\S]*?Here(?:'s| is) my response:"

ANSWER_STARTS = (
    r"<(?:answer|solution|response)>|<\|(?:begin_of_solution|START_RESPONSE|START_TEXT)\|>"
    r"|<\|open\|>response<\|sep\|>"
)
ANSWER_ENDS = (
    r"</(?:answer|solution|response)>|<\|(?:end_of_solution|END_RESPONSE|END_TEXT)\|>"
    r"|<\|close\|>response<\|sep\|>"
)
TURN_ENDS = (
    r"<\|(?:(?:ernie:)?im_end|endoftext|end_of_text|eot_id|EOT|eot|end|return|user)\|>"
    r"|<\|(?:END_OF_TURN_TOKEN|end_message|end_of_msg|assistant_end|plamo:tag)\|>"
    r"|</s>|<(?:seed:)?eos>|<end_of_turn>|<turn\|>|</assistant>|<\uff5cend▁of▁sentence\uff5c>"
)
