// The data that the Go side wrote: see index, row, finding, catalog, records, tree and scales there.

let report;
let catalog;
const hostsByName = new Map();
const blocks = new Map();

// entryOf returns what a map has for a key, and makes that first if there is none.
function entryOf(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, value = make());
  return value;
}

// block returns a block of data, which is unpacked once.
function block(id) {
  return entryOf(blocks, id, () => unpack(id));
}

// unpack waits for a block that the browser has not finished reading.
async function unpack(id) {
  if (document.readyState === 'loading' && !document.getElementById(`data-${id}`)?.nextSibling) {
    await new Promise(resolve => document.addEventListener('DOMContentLoaded', resolve));
  }
  const element = document.getElementById(`data-${id}`);
  if (!element) throw new Error('the file is cut short');
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream('gzip'))).json();
}

async function loadReport() {
  report = await block('index');
  report.hosts.forEach((host, position) => {
    Object.assign(host, { pack: Math.floor(position / report.packSize), place: position % report.packSize, marks: [] });
    hostsByName.set(host.name, host);
  });
  for (const section of report.sections) {
    for (const name of section.hosts ?? []) hostsByName.get(name)?.marks.push(section.mark);
  }
  for (const finding of await loadFindings('health')) {
    if (finding.label !== 'critical') continue;
    for (const name of finding.hosts) hostsByName.get(name).critical = true;
  }
  for (const host of report.hosts) if (host.critical) host.states.unshift('critical');
  report.hosts.sort((a, b) => NATURAL.compare(a.name, b.name));
}

async function loadFindings(id) {
  return await block(id) ?? [];
}

async function loadCatalog() {
  catalog = await block('catalog');
  catalog.ids ??= new Map(catalog.groups.map((group, id) => [group.name, id]));
}

// loadGroup returns a group, whose rootOf gives a host's root if it has one. Only these packs are unpacked.
async function loadGroup(name, packs) {
  const id = catalog.ids.get(name);
  const wanted = catalog.groups[id]?.packs.filter(pack => !packs || packs.includes(pack)) ?? [];
  const group = { scales: wanted.length && await block(`scales-${id}`), trees: [] };
  await Promise.all(wanted.map(async pack => { group.trees[pack] = await block(`tree-${id}-${pack}`); }));
  group.rootOf = host => {
    const tree = group.trees[host.pack];
    const entry = tree?.roots[host.place] ?? -1;
    if (entry < 0) return undefined;
    const root = factAt(tree, entry, { declared: catalog.facts, path: [], group });
    if (name === 'target') root.declared = catalog.target;
    return root;
  };
  return group;
}

// loadRecords gives each host with a sound snapshot the record of how that was made.
async function loadRecords(hosts) {
  const packs = [];
  await Promise.all([...new Set(hosts.map(host => host.pack))].map(async pack => { packs[pack] = await block(`records-${pack}`); }));
  for (const host of hosts) {
    const record = host.record = packs[host.pack].distinct[packs[host.pack].hosts[host.place]];
    for (const gap of record ? record.gaps ??= [] : []) gap.steps ??= parsePath(gap.path);
  }
}

// loadRoots returns all groups of one host.
async function loadRoots(host) {
  await Promise.all([loadCatalog(), loadRecords([host])]);
  const groups = await Promise.all(catalog.groups.map(group => loadGroup(group.name, [host.pack])));
  const roots = groups.map(group => group.rootOf(host)).filter(Boolean);
  const name = root => root.declared === catalog.target ? '' : keyOf(root);
  return roots.sort((a, b) => name(a) < name(b) ? -1 : 1);
}

// A fact has its path as steps, its declaration, its label and, if it is a leaf, its JSON.
function factAt(tree, entry, parent) {
  const label = tree.labels[tree.label[entry]];
  const declared = label.custom ? undefined : label.declared ?? declaredChild(parent.declared, label.key);
  const step = { key: label.key, index: parent.label?.list };
  return { tree, entry, label, declared, json: tree.json[entry], path: [...parent.path, step], parent, group: parent.group };
}

function declaredChild(declared, key) {
  if (!declared?.fields) return declared?.entry;
  return (declared.byName ??= new Map(declared.fields.map(field => [field.name, field]))).get(key);
}

function isContainer(fact) {
  return !fact.json || fact.json[0] === '[' || fact.json[0] === '{';
}

function elementsOf(json) {
  return json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[^,[\]]+/g) ?? [];
}

function textOf(json) {
  if (json[0] !== '"') return json;
  return json.includes('\\') ? JSON.parse(json) : json.slice(1, -1);
}

function startsOfRuns({ label, runs }) {
  const starts = new Int32Array(label.length);
  for (let i = 0; i < runs.length; i += 2 + 2 * runs[i + 1]) starts[runs[i]] = i + 2;
  return starts;
}

function isWanted(key, wanted) {
  return typeof wanted === 'string' ? key === wanted : !wanted || wanted(key);
}

// children returns the facts within one: all, that with a wanted key, or those whose keys a function wants.
function children(fact, wanted) {
  if (fact.json?.[0] === '[' && !fact.label.tooDeep) {
    return elementsOf(fact.json)
      .map((json, i) => ({ ...fact, json, declared: fact.declared?.entry, path: [...fact.path, { key: String(i), index: true }] }))
      .filter(element => isWanted(keyOf(element), wanted));
  }
  const found = [];
  if (fact.json) return found;
  const { labels, label, runs } = fact.tree;
  const start = (fact.tree.starts ??= startsOfRuns(fact.tree))[fact.entry];
  for (let i = start, entry = 0; i < start + 2 * runs[start - 1]; i += 2) {
    entry += runs[i];
    for (const end = entry + runs[i + 1]; entry < end; entry++) {
      if (isWanted(labels[label[entry]].key, wanted)) found.push(factAt(fact.tree, entry, fact));
    }
  }
  return found;
}

function keyOf(fact) {
  return fact.path[fact.path.length - 1].key;
}

function within(fact, ...keys) {
  return keys.reduce((parent, key) => parent && children(parent, key)[0], fact);
}

function leaves(fact) {
  return fact.json ? [fact] : children(fact).flatMap(leaves);
}

function jsonOf(fact) {
  if (fact.json) return fact.json;
  const members = children(fact).map(child => (fact.label.list ? '' : `${JSON.stringify(keyOf(child))}:`) + jsonOf(child));
  return fact.label.list ? `[${members}]` : `{${members}}`;
}
