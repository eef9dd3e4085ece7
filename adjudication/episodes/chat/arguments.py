"""The options that runs and the judge share, as a command and the API take them."""

from argparse import ArgumentParser

from rest_framework import serializers

from adjudication.episodes.chat.options import EXAMPLE, REASONING_EFFORTS


def add_chat_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--temperature", type=float, help="By default, the endpoint's own.")
    parser.add_argument("--max-tokens", type=int, help="The most in one reply, with its reasoning.")
    parser.add_argument("--reasoning-effort", choices=REASONING_EFFORTS, help="For a reasoning model.")
    parser.add_argument("--extra-fields", metavar="JSON", help=f"For each request, such as {EXAMPLE}.")


class ChatOptionsSerializer(serializers.Serializer[None]):
    temperature = serializers.FloatField(required=False)
    max_tokens = serializers.IntegerField(required=False)
    reasoning_effort = serializers.ChoiceField(REASONING_EFFORTS, required=False)
    extra_fields = serializers.JSONField(required=False, help_text="An object, added to each request.")
