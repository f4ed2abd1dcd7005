/**
 * Request `reportUrl`, which makes Quarto render if an input has changed. Then load `scriptUrl`, which contains the
 * version of this page's data, or reload the page if the server has another version.
 * @param {string} reportUrl @param {string} scriptUrl
 */
async function startExplorerWhenCurrent(reportUrl, scriptUrl) {
  const status = document.body.appendChild(document.createElement("p"));
  status.textContent = "Updating the preview…";
  await fetch(reportUrl, { cache: "no-store" });
  const response = await fetch(location.pathname, { cache: "no-store" });
  if (!response.ok) {
    location.assign(reportUrl); // the inputs are invalid, and the report shows the error
  } else if ((await response.text()).includes(scriptUrl)) {
    status.remove();
    document.head.appendChild(document.createElement("script")).src = scriptUrl;
  } else {
    location.reload();
  }
}
