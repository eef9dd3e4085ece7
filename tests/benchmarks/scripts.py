from adjudication.episodes.player import Prompts, ScriptReply


def played(setting, case, reply_to):
    player = case.benchmark.player
    script, asks = player.scripts[setting](case, Prompts(player.prompts(setting))), []
    try:
        ask = next(script)
        while True:
            asks.append(ask)
            text = reply_to(ask)
            ask = script.send(ScriptReply(text, ask.read(text).value))
    except StopIteration as end:
        return end.value, asks


def text_of(ask):
    return "\n".join(str(part) for said in ask.conversation for part in said.parts)
