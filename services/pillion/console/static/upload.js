// Sends each file of a folder, a few at a time, and says what became of them.
const AT_ONCE = 4;
const [zone, bar, told, uploaded, skipped, send] = ["#zone", "progress", "#progress", "#uploaded", "#skipped", "#send"].map(
  (one) => document.querySelector(one),
);
const studies = new Set();
let [total, done, kept] = [0, 0, 0];

function add(list, tag, properties) {
  list.append(Object.assign(document.createElement(tag), properties));
}

async function put(file, sending) {
  const options = { method: "PUT", body: file, headers: { "X-CSRF-Token": zone.dataset.csrf } };
  const answer = await fetch(`/upload?send=${sending}`, options)
    .then((reply) => reply.json())
    .catch(() => ({ detail: "it did not arrive; drop it again" }));
  if (!answer.study) {
    add(skipped, "li", { textContent: `Could not use ${file.name}: ${answer.detail ?? "it is one of Pillion's own results"}` });
    return;
  }
  kept += 1;
  if (studies.has(answer.study)) return;
  studies.add(answer.study);
  add(uploaded, "a", { href: `/studies/${answer.study}`, className: "button", textContent: `Open study ${studies.size}` });
}

async function upload(files) {
  const sending = send.checked;
  total += files.length;
  const sender = async () => {
    for (let file; (file = files.shift()); ) {
      await put(file, sending);
      Object.assign(bar, { max: total, value: ++done, hidden: done === total });
      told.textContent = `${kept} of ${total} files received${done < total ? " so far…" : "."}`;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender));
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, files] = [entry.createReader(), []];
  // A folder's entries come a hundred at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    files.push(...(await Promise.all(some.map(filesIn))).flat());
  }
  return files;
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : [item.getAsFile()]));
  upload((await Promise.all(found)).flat());
});
for (const input of zone.querySelectorAll("input")) {
  input.addEventListener("change", () => {
    upload([...input.files]);
    input.value = "";
  });
}
addEventListener("beforeunload", (event) => done < total && event.preventDefault());
