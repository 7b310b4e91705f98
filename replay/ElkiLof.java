// ELKI's OnlineLOF on a sliding window, for replay/peers.py.
// Arguments: a file of rows as big-endian doubles, their width, the window, and k.
// It fills the window. Then for each number that it reads, it takes so many rows and answers "done".

import de.lmu.ifi.dbs.elki.algorithm.outlier.lof.OnlineLOF;
import de.lmu.ifi.dbs.elki.data.DoubleVector;
import de.lmu.ifi.dbs.elki.data.type.TypeUtil;
import de.lmu.ifi.dbs.elki.database.HashmapDatabase;
import de.lmu.ifi.dbs.elki.database.ids.DBID;
import de.lmu.ifi.dbs.elki.database.ids.DBIDRef;
import de.lmu.ifi.dbs.elki.database.ids.DBIDUtil;
import de.lmu.ifi.dbs.elki.datasource.ArrayAdapterDatabaseConnection;
import de.lmu.ifi.dbs.elki.datasource.bundle.MultipleObjectsBundle;
import de.lmu.ifi.dbs.elki.distance.distancefunction.minkowski.EuclideanDistanceFunction;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Scanner;

public class ElkiLof {
  public static void main(String[] arguments) throws Exception {
    var rows = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[0]))).asDoubleBuffer();
    int width = Integer.parseInt(arguments[1]), k = Integer.parseInt(arguments[3]);
    var first = new double[Integer.parseInt(arguments[2])][width];
    for (var row : first) rows.get(row);

    var window = new HashmapDatabase(new ArrayAdapterDatabaseConnection(first), List.of());
    window.initialize();
    var points = window.getRelation(TypeUtil.DOUBLE_VECTOR_FIELD);
    var oldestFirst = new ArrayDeque<DBID>();
    for (var id = points.iterDBIDs(); id.valid(); id.advance()) oldestFirst.add(DBIDUtil.deref(id));
    var metric = EuclideanDistanceFunction.STATIC;
    var factors = new OnlineLOF<DoubleVector>(k, k, metric, metric).run(window).getScores();

    for (var requests = new Scanner(System.in); requests.hasNextInt(); ) {
      for (int left = requests.nextInt(); left > 0; left--) {
        var row = new double[width];
        rows.get(row);
        var type = points.getDataTypeInformation();
        var event = MultipleObjectsBundle.makeSimple(type, List.of(new DoubleVector(row)));
        oldestFirst.add(DBIDUtil.deref(window.insert(event).iter()));
        if (Double.isNaN(factors.doubleValue(oldestFirst.getLast()))) System.exit(1);
        window.delete((DBIDRef) oldestFirst.remove());
      }
      System.out.println("done");
    }
  }
}
