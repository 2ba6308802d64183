import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.LongAdder;
import org.apache.commons.codec.digest.MurmurHash3;

/** What both JVM peers share: the cheapest possible wall, and the progress line. */
public final class Wall {
  static final LongAdder READ = new LongAdder(), APPLIED = new LongAdder();
  private static final JsonFactory JSON = new JsonFactory();
  private static final long SLOT_MS = 7_200_000;

  /** Returns {device key, location key, slot}. Streams the JSON, and stops once it has all three.
   * It has geosim's fallbacks: a cookie id for the IFA, IPv6 for IPv4, and an ISO time. */
  static long[] sighting(byte[] request) {
    long[] row = new long[3];
    try (JsonParser json = JSON.createParser(request)) {
      json.nextToken();
      for (String field; !complete(row) && (field = json.nextFieldName()) != null; ) {
        JsonToken value = json.nextToken();
        if (field.equals("ts")) row[2] = milliseconds(json, value) / SLOT_MS;
        else if (field.equals("device") && value == JsonToken.START_OBJECT) readDevice(json, row);
        else if (field.equals("user") && value == JsonToken.START_OBJECT) readUser(json, row);
        else json.skipChildren();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    READ.increment();
    return row;
  }

  private static void readDevice(JsonParser json, long[] row) throws IOException {
    for (String field; !complete(row) && (field = json.nextFieldName()) != null; ) {
      json.nextToken();
      if (field.equals("ifa")) row[0] = key(json.getText());
      else if (field.equals("ip") || field.equals("ipv6") && row[1] == 0) row[1] = key(json.getText());
      else json.skipChildren();
    }
  }

  private static void readUser(JsonParser json, long[] row) throws IOException {
    for (String field; !complete(row) && (field = json.nextFieldName()) != null; ) {
      json.nextToken();
      if (field.equals("buyeruid") && row[0] == 0) row[0] = key(json.getText());
      else json.skipChildren();
    }
  }

  private static long milliseconds(JsonParser json, JsonToken time) throws IOException {
    return time == JsonToken.VALUE_STRING ? Instant.parse(json.getText()).toEpochMilli() : json.getLongValue();
  }

  private static boolean complete(long[] row) {
    return row[0] != 0 && row[1] != 0 && row[2] != 0;
  }

  private static long key(String text) {
    return MurmurHash3.hash128x64(text.getBytes(StandardCharsets.UTF_8))[0];
  }

  static void reportProgress() {
    new Timer(true).schedule(new TimerTask() {
      @Override public void run() { System.out.println(READ.sum() + " " + APPLIED.sum()); }
    }, 0, 100);
  }
}
