// Spends its CPU time in a loop that is inlined just before a constructor. The compiler records no
// place for the jump that closes the loop, and its next record is the constructor's.
public class Stored {
    record Result(int steps) { }

    static Result result;

    static int steps(long value) {
        int steps = 0;
        for (; value != 1; steps++) value = (value & 1) == 0 ? value >> 1 : 3 * value + 1;
        return steps;
    }

    static void turn(int round) {
        result = new Result(steps(837799 + (round & 1)));
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1500000; i++) turn(i);
    }
}
