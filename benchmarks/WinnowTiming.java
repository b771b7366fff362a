import cc.mallet.classify.BalancedWinnow;
import cc.mallet.classify.BalancedWinnowTrainer;
import cc.mallet.pipe.SvmLight2FeatureVectorAndLabel;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Arguments: an SVMlight file, passes, repeats. Prints the least CPU seconds of training, and the accuracy. */
public class WinnowTiming {
    public static void main(String[] arguments) throws Exception {
        InstanceList rows = new InstanceList(new SvmLight2FeatureVectorAndLabel());
        for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
            rows.addThruPipe(new Instance(line, null, null, null));
        }
        new BalancedWinnowTrainer(0.5, 0.1, 2, 0.5).train(rows); // Warms up the just-in-time compiler.
        long least = Long.MAX_VALUE;
        BalancedWinnow model = null;
        for (int repeat = 0; repeat < Integer.parseInt(arguments[2]); repeat++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            model = new BalancedWinnowTrainer(0.5, 0.1, Integer.parseInt(arguments[1]), 0.5).train(rows);
            least = Math.min(least, ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
        }
        System.out.println(least / 1e9 + " " + model.getAccuracy(rows));
    }
}
