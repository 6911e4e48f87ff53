import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs the queries of each `x.rs` on Flink, and writes their final tables to `x.jsonl`. */
public class Record {
    static final Pattern CASE = Pattern.compile("(?m)^    (\\w+)\\([\\w, ]+\\)\\s+r?\"([^\"]*)\"");
    static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] files) throws Exception {
        TableEnvironment flink = withTables();
        int failures = 0;
        for (String file : files) {
            Path answers = Path.of(file.replaceFirst("\\.rs$", ".jsonl"));
            Map<String, String> recorded = recorded(answers);
            List<String> lines = new ArrayList<>();
            for (var found : CASE.matcher(Files.readString(Path.of(file))).results().toList()) {
                String name = found.group(1), query = found.group(2);
                try {
                    String known = recorded.get(name + " " + checksum(query));
                    lines.add(known != null ? known : answer(flink, name, query).toString());
                } catch (Exception | AssertionError error) {
                    Throwable cause = error;
                    while (cause.getCause() != null) cause = cause.getCause();
                    System.err.println(name + " failed: " + cause.toString().lines().findFirst().orElseThrow());
                    failures++;
                }
            }
            if (!lines.isEmpty()) Files.write(answers, lines);
        }
        System.exit(failures == 0 ? 0 : 1);
    }

    static TableEnvironment withTables() throws Exception {
        var flink = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        flink.getConfig().set("parallelism.default", "1");
        var tables = Pattern.compile("CREATE TABLE (\\w+)[^;]*");
        for (var table : tables.matcher(Files.readString(Path.of("recorder/tables.sql"))).results().toList()) {
            var rows = Path.of("tables", table.group(1) + ".jsonl").toUri();
            flink.executeSql(table.group() + " WITH ('connector' = 'filesystem', 'path' = '" + rows
                    + "', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601')");
        }
        return flink;
    }

    /** The lines of an earlier run, by name and checksum. */
    static Map<String, String> recorded(Path answers) throws Exception {
        Map<String, String> lines = new HashMap<>();
        for (String line : Files.exists(answers) ? Files.readAllLines(answers) : List.<String>of()) {
            JsonNode answer = JSON.readTree(line);
            lines.put(answer.get("name").asText() + " " + answer.get("checksum"), line);
        }
        return lines;
    }

    static int checksum(String query) {
        return query.hashCode();
    }

    static JsonNode answer(TableEnvironment flink, String name, String query) throws Exception {
        var result = flink.sqlQuery(query).execute();
        List<ArrayNode> rows = new ArrayList<>();
        try (var changes = result.collect()) {
            while (changes.hasNext()) {
                Row change = changes.next();
                if (change.getKind() == RowKind.INSERT || change.getKind() == RowKind.UPDATE_AFTER) {
                    rows.add(cells(change));
                } else if (!rows.remove(cells(change))) {
                    throw new IllegalStateException("Flink retracted a row that it had not given: " + change);
                }
            }
        }
        rows.sort(Comparator.comparing(JsonNode::toString));

        var answer = JSON.createObjectNode().put("name", name).put("checksum", checksum(query));
        var columns = answer.putArray("columns");
        for (var column : result.getResolvedSchema().getColumns()) {
            columns.addArray().add(column.getName()).add(column.getDataType().toString());
        }
        answer.putArray("rows").addAll(rows);
        return answer;
    }

    static ArrayNode cells(Row row) {
        ArrayNode cells = JSON.createArrayNode();
        for (int i = 0; i < row.getArity(); i++) {
            Object cell = row.getField(i);
            if (cell instanceof LocalDateTime time) cell = time.toInstant(ZoneOffset.UTC);
            boolean plain = cell == null || cell instanceof Number || cell instanceof Boolean;
            cells.add(JSON.<JsonNode>valueToTree(plain ? cell : cell.toString()));
        }
        return cells;
    }
}
