"""Best of n: an LLM writes four replies, and nextact picks the one to send.

Chat at the prompt. `/up` or `/down` labels the last reply, and `/rate 1` to `/rate 5` ends the
dialogue. Set OPENAI_BASE_URL and OPENAI_API_KEY for any OpenAI-compatible server.
"""

import argparse
import sys

from openai import OpenAI

from nextact_client import Client

PROMPT = {"role": "system", "content": "You are the help desk of an online shop. Be brief."}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    model = parser.parse_args().model
    with OpenAI() as llm, Client() as nextact:
        dialogue = nextact.dialogue(messages=[PROMPT])
        for line in filter(None, map(str.strip, sys.stdin)):
            match line.split():
                case ["/up" | "/down" as thumb] if dialogue.last:
                    dialogue.feedback(label="up" if thumb == "/up" else "down")
                case ["/rate", "1" | "2" | "3" | "4" | "5" as stars] if dialogue.last:
                    dialogue.feedback(rating=int(stars))
                    dialogue = nextact.dialogue(messages=[PROMPT])
                case _:
                    dialogue.user(line)
                    drafts = llm.chat.completions.create(
                        model=model, messages=dialogue.messages, n=4
                    )
                    print(dialogue.select(drafts.choices).text, flush=True)


if __name__ == "__main__":
    main()
