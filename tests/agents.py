"""An agent that plays through the API, and keeps every byte that it receives."""

from django.test import Client
from django.urls import reverse

from adjudication.episodes.agents import admit_agent

DIFFERENTIAL = [
    {"diagnosis": text, "probability": probability}
    for text, probability in (("Glioma", 0.4), ("Stroke", 0.3), ("Migraine", 0.2), ("Encephalitis", 0.1))
]


class Agent:
    def __init__(self, team, model="an-agent", **options):
        self.play, self.token = admit_agent(team.project, by=team.lead, model=model, **options)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        self.slug, self.received, self.episode = team.project.slug, [], None

    def get(self, address, **options):
        return self._kept(self.client.get(address, **options))

    def post(self, name, *arguments, **body):
        address = reverse(name, args=[self.slug, *arguments])
        response = self._kept(self.client.post(address, body, content_type="application/json"))
        if response.status_code == 200:
            self.episode = response.json()
        return response

    @property
    def sees(self):
        return self.episode["observation"]

    def start(self, **body):
        return self.post("api-episodes", **body)

    def ask(self, text, **body):
        return self._step("api-request", {"requested_examination": text} | body)

    def stop(self, **body):
        return self._step("api-stop", {"final_location": {"laterality": "left", "region": "brain"}} | body)

    def _step(self, name, body):
        usual = {"turn": self.sees and self.sees["turn"], "current_differential": DIFFERENTIAL}
        return self.post(name, self.episode["id"], **usual | body)

    def _kept(self, response):
        self.received.append(response.serialize_headers() + response.getvalue())
        return response
