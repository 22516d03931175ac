"""Nothing here can run a program for macOS, so these tests only read what was built."""

from conftest import DIGITS, RELEASE, ROOT, run

PROGRAM = ROOT / "build/macos/bin/tenon"


def test_the_program_is_for_arm_and_asks_the_system_for_its_features():
    assert "ARM64" in run("llvm-objdump-16", "--macho", "--private-header", PROGRAM).stdout
    assert "_sysctlbyname" in run("llvm-nm-16", "--undefined-only", PROGRAM).stdout
    assert b"hw.optional.arm.FEAT_DotProd" in PROGRAM.read_bytes()


def test_packing_it_is_refused(tmp_path):
    flags = ["--runner", PROGRAM, "-o", tmp_path / "packed"]
    assert "signature" in run(RELEASE / "bin/tenon", "pack", DIGITS, *flags, status=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_compiled_model_links_with_its_weights(tmp_path):
    toolchain = run(ROOT / "tools/toolchain", "macos").stdout.strip()
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
        project(both CXX)
        add_subdirectory({ROOT} tenon)
        add_subdirectory({ROOT}/examples/streaming_lstm example)""")
    built = tmp_path / "build"
    generator = f"-DTENON_GENERATOR={RELEASE}/bin/tenon"
    run("cmake", "-GNinja", "-S", tmp_path, "-B", built, "--toolchain", toolchain, generator)
    run("cmake", "--build", built)
    (weights,) = built.rglob("Denoiser.weights")
    assert (built / "example/streaming_lstm").read_bytes().index(weights.read_bytes()) % 64 == 0
