// Shows how far a large upload has got, which a plain form cannot.
for (const form of document.querySelectorAll("form[enctype='multipart/form-data']:not([action])")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const bar = form.querySelector("progress");
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
    request.onloadend = () => {
      if (request.status === 200 && /\/(jobs|previews)\/\d+\/$/.test(request.responseURL)) location.assign(request.responseURL);
      // Sent again the plain way, so that the browser shows what went wrong.
      else form.submit();
    };
    request.open("POST", location.pathname);
    request.send(new FormData(form));
    bar.hidden = false;
    form.querySelector("button").disabled = true;
  });
}
