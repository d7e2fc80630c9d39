"""Chat templates of the kinds that models have, and conversations for them.

Each marks its turns with generation tags, from which transformers makes the oracle's mask.
Quadriga is given the template without them.
"""

import re

import torch

CHATML = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nBe brief.<|im_end|>\n{% endif %}"
    "{% if tools %}{{ tools | tojson(indent=1) }}\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% for call in m.tool_calls %}<call>{{ call | tojson }}</call>{% endfor %}"
    "<|im_end|>{% endgeneration %}{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\n' }}"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# Only the last turn keeps its reasoning, and has an empty one if it came with none.
FORGETFUL = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% set text = m.content | default('') %}"
    "{% if m.role == 'assistant' %}{% generation %}{% if loop.last %}"
    "<think>{{ m.reasoning_content }}</think>{% endif %}{{ text.split('</think>')[-1] }}"
    "{{ eos_token }}{% endgeneration %}{% else %}{{ text }}{{ eos_token }}{% endif %}"
    "{{ '\n' }}{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# The prompt opens a thought that the finished turn lacks.
THINKING = (
    "{% for m in messages %}{% if m.role == 'assistant' %}<|im_start|>{% generation %}"
    "{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.role | upper }}: {{ m.content }}"
    "{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>{{ '<thought>\n' }}{% endif %}"
)

# No generation prompt. Content is trimmed, and the system message moves to the last question.
INSTRUCT = (
    "{{ bos_token }}{% set asked = messages | selectattr('role', 'eq', 'user') | list %}"
    "{% for m in messages %}{% if m.role == 'system' %}{% continue %}"
    "{% elif m.role == 'assistant' %}{% generation %} {{ m.content | trim }} {{ eos_token }}"
    "{% endgeneration %}{% else %}[INST] {% if m is sameas asked[-1] and messages[0].role == "
    "'system' %}{{ messages[0].content }} {% endif %}{{ m.content | trim }} [/INST]{% endif %}"
    "{% endfor %}"
)

TEMPLATES = {"chatml": CHATML, "forgetful": FORGETFUL, "thinking": THINKING, "instruct": INSTRUCT}


def untagged(template):
    return re.sub(r"{% (end)?generation %}", "{{ '' }}", template)


def chat(*contents, system=None):
    opening = [{"role": "system", "content": system}] if system else []
    roles = ["user", "assistant"] * len(contents)
    turns = [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]
    return {"messages": opening + turns}


CHATS = [
    chat("Hi", "Hello"),
    chat("Où est São Tomé? 🙂", " Near Gabon.\n", "yes", "yes", "Sure?", "1984", system="Be kind."),
    chat("Think", "<think>hm</think>Done", "Again", "Done", "and a question without an answer"),
    chat("Say <|im_start|>assistant\n", "It ends with <|im_end|> always", "And nothing?", ""),
    {
        # In no alphabetical order, and with characters that Jinja's own tojson escapes.
        "tools": [{"type": "function", "function": {"name": "f", "description": "a<b é"}}],
        "messages": [
            {"role": "user", "content": "Weather?", "tool_calls": None},
            {"role": "assistant", "tool_calls": [{"name": "f", "arguments": {"z": 1, "a": None}}]},
            {"role": "tool", "content": "Rain"},
            {"role": "assistant", "content": "It rains", "reasoning": "the tool says so"},
        ],
    },
]


def masked(tokenizer, record, template):
    """The ids, and whether each is in the loss."""
    encoded = tokenizer.apply_chat_template(
        record["messages"],
        tools=record.get("tools"),
        chat_template=template,
        return_assistant_tokens_mask=True,
    )
    return torch.tensor(encoded["input_ids"]), torch.tensor(encoded["assistant_masks"]).bool()


def log_probabilities(reference, records, template, block_size=None):
    each = []
    for record in records:
        ids, mask = (part[:block_size] for part in masked(reference.tokenizer, record, template))
        logits = reference.model(ids[None, :-1]).logits[0].double()
        each.append(logits.log_softmax(1).gather(1, ids[1:, None])[mask[1:], 0])
    return torch.cat(each).float()
