// Finding the facts that a path names on each host, and telling what is absent from what is unknown.
// This follows package snapshot, and a test holds the two together.

// An answer has the facts that were found, and why more may exist: unknown for any reason, and gap for one that
// is not about volatile facts. unsure is set where only find can tell.
function newAnswer() {
  return { facts: [], unknown: '', gap: '', unsure: '' };
}

function unknownAnswer(reason) {
  return { ...newAnswer(), unknown: reason, gap: reason };
}

function addUnknown(answer, reason, volatile) {
  answer.unknown ||= reason ?? '';
  if (!volatile) answer.gap ||= reason ?? '';
}

function fitsGlob(pattern, key) {
  const parts = pattern.split('*');
  if (!key.startsWith(parts[0])) return false;
  let at = parts[0].length;
  for (const part of parts.slice(1, -1)) {
    if ((at = key.indexOf(part, at)) < 0) return false;
    at += part.length;
  }
  return key.slice(at).endsWith(parts.at(-1));
}

function meets(a, b) {
  if (a.glob && !isSeveral(b)) return fitsGlob(a.key, b.key);
  if (b.glob && !isSeveral(a)) return fitsGlob(b.key, a.key);
  return isSeveral(a) || isSeveral(b) || a.key === b.key;
}

function overlaps(a, b) {
  return a.every((step, i) => i >= b.length || meets(step, b[i]));
}

// spells returns how many steps at the start of a path, joined by dots, select a key such as python3.11.
function spells(path, key) {
  const first = path[0];
  if (first.any || !first.glob && key === first.key) return 1;
  if (!first.glob && (key[first.key.length] !== '.' || !key.startsWith(first.key))) return 0;
  let text = '';
  let taken = 0;
  let several = false;
  for (const [i, step] of path.slice(0, key.split('.').length).entries()) {
    if (step.any && path[0].glob) break;
    text += (i ? '.' : '') + (step.any ? '*' : step.key);
    several ||= isSeveral(step);
    if (!several && text === key) return i + 1;
    if (several && fitsGlob(text, key)) taken = i + 1;
  }
  return taken;
}

// leadsAlong reports whether a path, in any spelling, follows that of a fact or a gap as far as both go.
function leadsAlong(path, actual) {
  for (const step of actual) {
    if (!path.length) break;
    const taken = spells(path, step.key);
    if (!taken && !step.any) return false;
    path = path.slice(Math.max(1, taken));
  }
  return true;
}

// canonical drops "facts." from the front of a path, and spells out an alias.
function canonical(path) {
  if (path.length > 1 && path[0].key === 'facts' && !catalog.ids.has('facts') && !/^(target|host|groups)$/.test(path[1].key)) path = path.slice(1);
  return catalog.aliases.includes(path[0].key) ? [{ key: 'target' }, ...path] : path;
}

function declarationOf(path) {
  const [{ key }, ...rest] = canonical(path);
  return rest.reduce((declared, step) => declaredChild(declared, step.key), key === 'target' ? catalog.target : declaredChild(catalog.facts, key));
}

const NO_RECORD = { gaps: [], uncollected: {} };

// loadLookup returns a function that gives, for any host, what digest makes of the answer to a path.
// Hosts that share a group and a record share the result.
async function loadLookup(written, digest) {
  await loadCatalog();
  const path = canonical(written);
  const { key } = path[0];
  const isInventory = key === 'host' || key === 'groups' && report.inventory;
  if (isSeveral(path[0])) decline('the page needs the name of a group at the start of a path');
  if (isInventory ? catalog.ids.has(key) : /^(vars|groups|facts|collected_at_ms|rivet_fleet)$/.test(key) && !catalog.ids.has(key)) decline(`the page does not hold ${key}`);
  if (catalog.groups.some(({ name }) => name !== key && spells(path, name))) decline('the page does not read a top-level key with dots unless it is quoted');
  if (isInventory) {
    return host => digest(lookUp(newAnswer(), { json: JSON.stringify(key === 'host' ? host.name : host.groups ?? []), label: {}, path: [path[0]] }, path.slice(1), NO_RECORD), NO_RECORD);
  }
  const [group] = await Promise.all([loadGroup(key), loadRecords(report.hosts)]);
  const answers = new Map();
  return host => {
    if (host.unknown || !host.record) return digest(unknownAnswer(host.unknown ?? 'there is no snapshot'), NO_RECORD);
    const root = group.rootOf(host);
    return entryOf(entryOf(answers, host.record, () => new Map()), root?.entry, () => digest(lookUpFromTop(root, path, host.record, group), host.record));
  };
}

function lookUpFromTop(root, path, record, group) {
  const answer = newAnswer();
  if (root) return lookUp(answer, root, path.slice(1), record);
  const { key } = path[0];
  addUnknown(answer, declaredChild(catalog.facts, key) ? record.uncollected[key] : record.uncollected['']);
  const selector = path.findIndex(step => step.selector);
  explainMissing(answer, { path: [], declared: catalog.facts, group }, selector < 0 ? path : [...path.slice(0, selector), { key: '', any: true }], record);
  return answer;
}

// lookUp adds to an answer the facts at a path within a fact.
function lookUp(answer, fact, path, record) {
  const at = path.findIndex(step => step.selector);
  if (at < 0) return descend(answer, fact, path, record);
  const before = answer.facts.length;
  descend(answer, fact, [...path.slice(0, at), { key: '', any: true }], record);
  for (const entry of answer.facts.splice(before)) {
    const verdict = evaluate(path[at].selector, test => judge(test, lookUp(newAnswer(), entry, test.path, record), record));
    if (verdict.least === YES) lookUp(answer, entry, path.slice(at + 1), record);
    else if (verdict.least !== verdict.most) answer.unsure = verdict.unsure;
    else if (verdict.least === MAYBE) addUnknown(answer, verdict.reason, entry.label.transient);
  }
  return answer;
}

function descend(answer, fact, rest, record) {
  if (!rest.length) answer.facts.push(fact);
  else if (fact.label.tooDeep) answer.unsure = 'the fact nests too deep';
  else if (!isContainer(fact)) return answer;
  else if (rest[0].any) intoEach(answer, fact, rest, record);
  else if (rest.length === 1 && !rest[0].glob) takeLast(answer, fact, rest, record);
  else among(answer, fact, rest, record);
  return answer;
}

function intoEach(answer, parent, rest, record) {
  const below = rest.slice(1);
  for (const child of children(parent)) descend(answer, child, below, record);
  explainMissing(answer, parent, rest, record);
}

function takeLast(answer, parent, rest, record) {
  const [child] = children(parent, rest[0].key);
  if (child) answer.facts.push(child);
  else explainMissing(answer, parent, rest, record);
}

function among(answer, parent, rest, record) {
  const selected = children(parent, key => spells(rest, key));
  const enter = (into, child) => descend(into, child, rest.slice(spells(rest, keyOf(child))), record);
  const exact = isSeveral(rest[0]) ? [] : selected.filter(child => !rest.slice(0, spells(rest, keyOf(child))).some(isSeveral));
  // The shortest key goes first, so that eth0.100.mtu is tried in eth0 and then in eth0.100.
  const tries = exact.sort((a, b) => keyOf(a).length - keyOf(b).length).map(child => enter(newAnswer(), child));
  const success = tries.find(other => other.facts.length);
  for (const other of success ? [success] : tries) {
    for (const fact of other.facts) answer.facts.push(fact);
    for (const field of ['unknown', 'gap', 'unsure']) answer[field] ||= other[field];
  }
  if (success) return;
  for (const child of selected) if (!exact.includes(child)) enter(answer, child);
  if (!exact.length || selected.length > exact.length) explainMissing(answer, parent, rest, record);
}

// gapsNear leaves out the gaps of other groups, which most hosts have.
function gapsNear(record, group) {
  return entryOf(record.near ??= new Map(), group, () => record.gaps.filter(({ steps: [first] }) => !first || isSeveral(first) || first.key.startsWith(group)));
}

// explainMissing considers the children of parent that the start of rest selects and the snapshot lacks.
function explainMissing(answer, parent, rest, record) {
  addUnknown(answer, whyUnanswered(parent, rest[0]));
  const { key } = parent.path[0] ?? rest[0];
  const gaps = gapsNear(record, key);
  if (!gaps.length && !record.stable && record.revision >= catalog.revision && key !== 'files') return;
  const asked = [...parent.path, ...rest];
  for (let declared = parent.declared, i = 0; i < rest.length && declared?.fields; declared = declaredChild(declared, rest[i++].key)) {
    if (declared.fields.some(field => field.since > record.revision && spells(rest.slice(i), field.name))) {
      addUnknown(answer, 'the snapshot is older than this fact: collect again');
    }
  }
  if (asked[0].key === 'files' && parent.path.length < 2 && parent.declared && !record.uncollected.files) explainUnnamed(answer, asked.slice(1), record);
  for (const gap of gaps) {
    if (!gap.transient && hides(gap.steps, asked, parent)) addUnknown(answer, `not read: ${gap.reason}`);
  }
  explainLeftOut(answer, parent, asked, record);
}

const TOLD_BY_KERNEL = /^(class|vendor_id|device_id|vendor|driver|state|xids|fatal_xids|xid_age_seconds)$/;

// A GPU that does not answer has a state in place of gaps.
function whyUnanswered(parent, step) {
  if (parent.path.length < 2 || parent.path[0].key !== 'gpus' || !declaredChild(parent.declared, step.key) && !isSeveral(step)) return '';
  let gpu = parent;
  while (gpu.path.length > 2) gpu = gpu.parent;
  const state = textOf(within(gpu, 'state')?.json ?? '');
  return /^(lost|unlisted)$/.test(state) && !TOLD_BY_KERNEL.test((parent.path[2] ?? step).key) ? `the GPU is ${state}` : '';
}

function explainUnnamed(answer, [file, ...rest], { files = [] }) {
  if (!file || isSeveral(file) || files.includes(file.key)) return;
  const mayName = pattern => /[*?[\\]|\/\/|\/\.|\/$/.test(pattern) || rest.length && pattern.startsWith(`${file.key}.`);
  if (files.some(mayName)) answer.unsure = 'the page cannot tell whether rivet_files named the file';
  else addUnknown(answer, 'rivet_files did not name it');
}

function hides(gap, asked, parent) {
  const depth = parent.path.length;
  if (!overlaps(gap, asked)) return leadsAlong(asked, gap);
  if (gap.length <= depth) return true;
  return gap[depth].any ? gap.length === depth + 1 : !depth || !within(parent, gap[depth].key);
}

function explainLeftOut(answer, parent, asked, record) {
  let declared = parent.declared;
  for (let depth = parent.path.length; depth < asked.length && declared; declared = declaredChild(declared, asked[depth++].key)) {
    const step = asked[depth];
    if (declared.fields) {
      if (record.stable && declared.fields.some(field => field.volatile && meets(step, { key: field.name }))) return addUnknown(answer, 'left out by --stable', true);
      continue;
    }
    const reason = declared.transients && (record.stable
      ? 'transient entries were left out by --stable'
      : record.gaps.find(gap => gap.transient && gap.steps.length <= depth && overlaps(gap.steps, asked))?.reason);
    if (reason && (isSeveral(step) || declared.anyKey)) addUnknown(answer, reason, true);
    else if (reason && !answer.unknown && !stableKeys(parent.group).has(`${declared.name} ${step.key}`)) answer.unsure = `the page cannot tell whether ${step.key} was left out as transient`;
    return;
  }
}

function stableKeys(group = { trees: [] }) {
  return group.stableKeys ??= new Set(group.trees.flatMap(tree => tree.labels.filter(label => label.stableIn).map(label => `${label.stableIn} ${label.key}`)));
}

// addUnread adds to an answer what a snapshot lacks inside a fact that it has.
function addUnread(answer, fact, record) {
  if (!isContainer(fact)) return answer;
  const plainList = fact.json?.[0] === '[';
  for (const { steps, reason, transient } of record.gaps) {
    if (overlaps(steps, fact.path) && (!plainList || steps.length >= fact.path.length && !steps.some(isSeveral))) addUnknown(answer, `not read: ${reason}`, transient);
  }
  if (!plainList) explainLeftOut(answer, fact, [...fact.path, { key: '', any: true }], record);
  return answer;
}

// loadValues returns a function that gives the values under which count lists a host, and why there may be more.
async function loadValues(text) {
  const path = parsePath(text);
  await loadCatalog();
  prepare({ path }, []);
  const valuesOf = fact => {
    const entries = isContainer(fact) ? children(fact) : [];
    if (entries.length && (fact.json || fact.label.list)) return entries.map(entry => ({ ...entry, json: jsonOf(entry) }));
    if (entries.length && fact.declared?.kind === 'map') return entries.map(entry => ({ json: JSON.stringify(keyOf(entry)), label: {} }));
    return [fact.json ? fact : { ...fact, json: jsonOf(fact) }];
  };
  const cell = (answer, record) => {
    for (const fact of answer.facts) addUnread(answer, fact, record);
    if (answer.unsure) decline(answer.unsure);
    const values = new Map(answer.facts.flatMap(valuesOf).map(value => [textOf(value.json), value]));
    return { values, unknown: values.size ? answer.gap : answer.unknown };
  };
  const cellOf = await loadLookup(path, cell);
  const cells = new Map(report.hosts.map(host => [host, host.unknown ? cell(unknownAnswer(host.unknown)) : cellOf(host)]));
  return host => cells.get(host);
}
