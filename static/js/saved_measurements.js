// Keeps the viewer's measurements in the read's draft, as one more reply.

export function keepMeasurements({ measurements }, drafts) {
  const { id, read, draft, most, readers } = JSON.parse(document.getElementById("measuring").textContent);
  // It keeps what waits in the browser for one read out of the next.
  const basis = read.replaceAll("-", "");
  const save = () => drafts.put(id, { basis, value: measurements.own });
  Object.assign(measurements, { most }).show([], readers);
  measurements.addEventListener("edit", save);
  drafts.follow(id, basis, draft, (reply, rivals) => {
    if (reply) measurements.show(reply.value);
    if (!rivals.length) return;
    // Two tabs that measured without sight of each other do not disagree, so the reader is not asked to choose.
    const all = [...rivals.flatMap((rival) => rival.value), ...measurements.own];
    measurements.show([...new Map(all.map((each) => [each.id, each])).values()].sort((a, b) => a.id - b.id));
    queueMicrotask(() => {
      drafts.dropRivals(id);
      save();
    });
  });
}
