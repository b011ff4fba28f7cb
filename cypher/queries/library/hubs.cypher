// The best-linked nodes, with their links within layers against those between kinds or layers.
// $dataset (dataset): the dataset
// $kind (kind = null): only nodes of this kind
// $limit (integer = 20): the most rows to give
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.derived_from IS NULL
WITH l.type AS type, l.context AS context, l.source_kind <> l.target_kind
  OR coalesce(l.source_layer, '') <> coalesce(l.target_layer, '') AS between
WITH collect(DISTINCT CASE WHEN between THEN type END) AS inter_types,
  collect(DISTINCT CASE WHEN NOT between THEN type END) AS intra_types,
  collect(DISTINCT CASE WHEN context IS NULL THEN type END) AS whole_types,
  collect(type + ' ' + context) AS contexts
MATCH (n:Node {dataset: $dataset}) USING INDEX SEEK n:Node(dataset)
WHERE $kind IS NULL OR n.kind = $kind
CALL (n, intra_types, inter_types, whole_types, contexts) {
  MATCH (n)-[r]-(m)
  WITH r, m SKIP 0 WHERE m.dataset = $dataset
    AND (type(r) IN whole_types OR r.context IS :: STRING AND type(r) + ' ' + r.context IN contexts)
  RETURN count(CASE WHEN type(r) IN intra_types THEN 1 END) AS intra,
    count(CASE WHEN type(r) IN inter_types THEN 1 END) AS inter
}
RETURN n.id AS id, n[$names[n.kind]] AS name, n.kind AS kind, intra + inter AS degree, intra, inter
ORDER BY degree DESC, id, kind LIMIT $limit
