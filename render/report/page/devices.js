// The tables of a host's GPUs and RDMA ports. A column has a title, the keys of its fact, and perhaps a function that draws it.

const SOUND_STATES = /^(ok|active|link_up|passed_through)$/;

// whyUnread says why a host may have a fact that its snapshot lacks.
function whyUnread(roots, path, record) {
  const root = roots.find(root => keyOf(root) === path[0].key);
  const { unknown, unsure } = lookUpFromTop(root, path, record);
  return unknown || unsure && 'it may have been left out as transient';
}

function deviceCard(id, title, devices, columns, unread) {
  const cell = (device, [, source, draw]) => {
    if (draw) return draw(device);
    const fact = within(device, ...source.split('.'));
    if (!fact?.json) return undefined;
    return /state$/.test(source) ? badge(SOUND_STATES.test(textOf(fact.json)) ? 'good' : 'bad', valueText(fact).replaceAll('_', ' ')) : clipped(valueText(fact));
  };
  const filled = columns.filter(column => devices.some(device => cell(device, column)));
  const blank = (device, [, source]) => {
    const reason = source && unread([...device.path, ...source.split('.').map(key => ({ key }))]);
    return reason ? unknownCell(reason) : '–';
  };
  const drawRow = device => h('tr', null, filled.map(column => h('td', null, cell(device, column) || blank(device, column))));
  return card(id, title, null, pagedTable('table.devices', filled.map(([name]) => heading(name)), drawRow), devices);
}

function entriesAt(fact, ...keys) {
  const parent = within(fact, ...keys);
  return parent ? children(parent) : [];
}

function groupNamed(roots, name) {
  return roots.find(root => root.declared?.name === name);
}

function gpusCard(roots, unread) {
  const gpus = entriesAt(groupNamed(roots, 'gpus')).filter(gpu => within(gpu, 'model') || /0x(10de|1002|8086)/.test(within(gpu, 'vendor_id')?.json));
  const nvlinks = gpu => {
    const links = entriesAt(gpu, 'nvlinks');
    return links.length > 0 && `${links.filter(link => within(link, 'active')?.json === 'true').length} of ${links.length}`;
  };
  return deviceCard('gpus', 'GPUs', gpus, [
    ['Address', '', keyOf], ['State', 'state'], ['Model', 'model'], ['Serial', 'serial'], ['Driver', 'driver_version'], ['Memory', 'metrics.memory_total_bytes'],
    ['°C', 'metrics.temperature_gpu'], ['PCIe lanes', 'metrics.pcie_link_width_current'], ['NVLinks up', 'nvlinks', nvlinks],
    ['Uncorrected ECC', 'ecc.uncorrected'], ['Xids', 'xids', gpu => entriesAt(gpu, 'xids').map(keyOf).join(', ')],
  ], unread);
}

function portsCard(roots, unread) {
  const ports = entriesAt(groupNamed(roots, 'rdma')).flatMap(adapter => entriesAt(adapter, 'ports').map(port => ({ ...port, adapter })));
  return deviceCard('ports', 'RDMA ports', ports, [
    ['Port', '', port => `${keyOf(port.adapter)}/${keyOf(port)}`], ['State', 'state'], ['Link', 'physical_state'], ['Gbit/s', 'rate_gbps'], ['Layer', 'link_layer'],
    ['Interface', 'interface'], ['Firmware', '', port => textOf(within(port.adapter, 'firmware')?.json ?? '')],
    ['Times down', 'counters.link_downed'], ['Symbol errors', 'counters.symbol_error'],
  ], unread);
}
