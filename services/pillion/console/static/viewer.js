// Scrolls through a result's slices, each with its outline and tint.
const AHEAD = [1, -1, 2, -2, 3, -3];
const NOTCH_PIXELS = 30;

for (const viewer of document.querySelectorAll(".viewer")) {
  const views = JSON.parse(viewer.dataset.views);
  const [screen, stage, slider, chooser] = [".screen", ".stage", "[type=range]", "select"].map((one) =>
    viewer.querySelector(one),
  );
  const loaded = new Map(); // no image of a patient goes into the browser's cache, so they are kept here
  let [number, scrolled] = [0, 0];

  function layers(place) {
    const view = views[number];
    const key = `${viewer.dataset.base}/${number}/${place}`;
    if (!loaded.has(key)) {
      const names = ["image", view.tinted.includes(place) && "tint", view.marked.includes(place) && "outline"];
      const images = names.filter(Boolean).map((name) => {
        const alt = name === "image" ? `${view.title}, slice ${place + 1}` : "";
        return Object.assign(new Image(), { src: `${key}/${name}`, className: name, alt });
      });
      const decoded = Promise.all(images.map((image) => image.decode())).then(() => images);
      loaded.set(key, decoded.catch(() => void loaded.delete(key)));
    }
    return loaded.get(key);
  }

  // The layers change together, so that an outline never lies on another slice.
  async function show(wanted) {
    const view = views[number];
    slider.value = wanted;
    const place = slider.valueAsNumber;
    const images = await layers(place);
    if (view !== views[number] || place !== slider.valueAsNumber) return;
    stage.style.setProperty("--aspect", view.width / view.height);
    stage.replaceChildren(...(images ?? []));
    const where = view.slices > 1 ? `${place + 1} / ${view.slices}` : "";
    viewer.querySelector(".caption").textContent = images ? where : "This slice could not be loaded.";
    for (const step of AHEAD) if (place + step >= 0 && place + step < view.slices) layers(place + step);
  }

  function open(chosen, place = views[chosen].start) {
    const view = views[(number = chosen)];
    if (chooser) chooser.selectedIndex = chosen;
    slider.max = view.slices - 1;
    slider.parentElement.hidden = view.slices < 2;
    const marks = Array.from({ length: view.slices }, (_, n) =>
      Object.assign(document.createElement("i"), { className: view.marked.includes(n) ? "marked" : "" }),
    );
    viewer.querySelector(".marks").replaceChildren(...marks);
    for (const edge of viewer.querySelectorAll(".edge")) edge.textContent = view.edges[edge.classList[1]] ?? "";
    show(place);
  }

  slider.addEventListener("input", () => show(slider.value));
  chooser?.addEventListener("change", () => open(chooser.selectedIndex));
  screen.addEventListener("wheel", (event) => {
    if (views[number].slices < 2) return;
    event.preventDefault();
    // A wheel's notch is one slice. A touchpad sends many small steps, which add up to one.
    scrolled += event.deltaMode ? NOTCH_PIXELS * event.deltaY : event.deltaY;
    if (Math.abs(scrolled) < NOTCH_PIXELS) return;
    show(slider.valueAsNumber + Math.sign(scrolled));
    scrolled = 0;
  });
  screen.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { left, top, width, height } = screen.getBoundingClientRect();
    stage.style.transformOrigin = `${(100 * (clientX - left)) / width}% ${(100 * (clientY - top)) / height}%`;
  });
  screen.addEventListener("keydown", (event) => {
    const step = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 }[event.key];
    const turn = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step || (turn && !chooser)) show(slider.valueAsNumber + (step ?? turn));
    else if (turn) open((number + turn + views.length) % views.length);
    if (step || turn) event.preventDefault();
  });
  for (const button of viewer.parentElement.querySelectorAll("[data-finding]")) {
    const chosen = views.findIndex((view) => button.dataset.finding in view.findings);
    button.addEventListener("click", () => chosen >= 0 && open(chosen, views[chosen].findings[button.dataset.finding]));
  }
  open(Math.max(views.findIndex((view) => 1 in view.findings), 0));
}
if (!location.hash) document.querySelector(".screen")?.focus({ preventScroll: true });
