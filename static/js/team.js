// Saving roles asks first where it cancels links, or shuts the lead out of this page.
for (const form of document.querySelectorAll("[data-roles-of]")) {
  const boxes = [...form.querySelectorAll("[name=roles]")];
  const lead = boxes.find((box) => box.value === "lead");
  const question = () => {
    const name = form.dataset.rolesOf;
    if (lead.defaultChecked && !lead.checked && "own" in form.dataset) return "Give up the lead role? Only another lead can give it back.";
    if (boxes.some((box) => box.defaultChecked) && !boxes.some((box) => box.checked)) {
      return `Remove ${name}? Their assignments end, and their links are cancelled.`;
    }
    return lead.defaultChecked && !lead.checked ? `Take the lead role from ${name}? The links that they made are cancelled.` : "";
  };
  const update = () => (form.querySelector("button").dataset.confirm = question());
  form.addEventListener("change", update);
  update();
}
