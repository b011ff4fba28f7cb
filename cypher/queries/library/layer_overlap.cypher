// How many links each two layers share. Directions count where both layers have them.
// $dataset (dataset): the dataset
// $limit (integer = 20): the most rows to give
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.derived_from IS NULL
WITH collect(DISTINCT l.type) AS types
MATCH (a:Node {dataset: $dataset}) USING INDEX SEEK a:Node(dataset)
CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
WITH * WHERE b.dataset = a.dataset AND type(r) IN types
WITH *, [a.kind, toString(a.id)] < [b.kind, toString(b.id)] AS forward
WITH r, forward, CASE WHEN forward THEN [a, b] ELSE [b, a] END AS ends
WITH ends[0] AS a, ends[1] AS b, collect(DISTINCT [type(r), r.context, forward]) AS marks
WHERE size(marks) > 1
WITH marks, count(*) AS pairs
WITH pairs, COLLECT {
  MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
  WITH l, [mark IN marks
    WHERE mark[0] = l.type AND (l.context IS NULL OR mark[1] = l.context) | mark[2]] AS ways
  WHERE size(ways) > 0
  RETURN l {.name, .directed, ways}
} AS layers
UNWIND layers AS one
UNWIND [l IN layers WHERE l.name > one.name] AS other
WITH one, other, pairs * CASE WHEN one.directed AND other.directed
  THEN size([way IN one.ways WHERE way IN other.ways]) ELSE 1 END AS links
WHERE links > 0
RETURN one.name AS layer_a, other.name AS layer_b, sum(links) AS shared
ORDER BY shared DESC, layer_a, layer_b LIMIT $limit
