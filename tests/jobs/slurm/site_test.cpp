#include "jobs/slurm/site.hpp"

#include "io/files.hpp"
#include "io/toml.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

Site site_of(const std::string& toml) { return read_site(parse_toml(toml, "site.toml")); }

std::string refusal(const std::string& toml) {
  return input_error([&] { site_of(toml); });
}

TEST(Site, NumbersAndTextsAreBothWords) {
  const Site site = site_of("account = 1234\ntime = 90\ngpus = 'a100:2'\nmemory = '16gb'");
  EXPECT_THAT((std::vector{site.account, site.time, site.gpus, site.memory}),
              ElementsAre("1234", "90", "a100:2", "16gb"));
  EXPECT_EQ(site_of("gpus = 0").gpus, "");
  EXPECT_THAT(site_of("modules = ['gcc cuda/12', 'mpi']").modules,
              ElementsAre("gcc", "cuda/12", "mpi"));
  EXPECT_THAT(site_of("directives = ['#SBATCH --qos=long', '-C a', '--time-min=5']").directives,
              ElementsAre("--qos=long", "-C a", "--time-min=5"));
}

TEST(Site, TheLauncherFollowsTheRanks) {
  EXPECT_TRUE(site_of("").launcher.empty());
  EXPECT_THAT(site_of("nodes = 2\ntasks_per_node = 3").launcher,
              ElementsAre(testing::EndsWith("mpirun"), "--bind-to", "none", "-n", "6"));
  EXPECT_THAT(site_of("launcher = 'srun'\ncpus_per_task = 4").launcher,
              testing::IsSupersetOf({"srun", "--mpi=pmix", "--cpus-per-task=4"}));
  EXPECT_THAT(site_of(R"(launcher = 'ibrun  -o "a b"')").launcher,
              ElementsAre("ibrun", "-o", "a b"));
  EXPECT_THAT(site_of("launcher = ['/my mpi/run', '-x']").launcher,
              ElementsAre("/my mpi/run", "-x"));
}

TEST(Site, TheWarningComesWithinTheTimeLimit) {
  EXPECT_EQ(site_of("time = 4").signal_lead, 60);
  EXPECT_EQ(site_of("time = '4:20'").signal_lead, 65);
  EXPECT_EQ(site_of("time = '0:04:08'").signal_lead, 62);
  EXPECT_EQ(site_of("time = '0-0:06'").signal_lead, 90);
  EXPECT_EQ(site_of("time = '0-1'").signal_lead, 120);
  EXPECT_THAT(refusal("time = '0-1'\nsignal_lead = 3600"), HasSubstr("a job of 3600 s"));
}

TEST(Site, EveryOptionOfADirectiveIsChecked) {
  const auto outcome = [](const std::string& directive) {
    return input_error([&] { read_site(Value::Table{{"directives", directive}}); });
  };
  EXPECT_THAT(outcome("--qos=long --array=1-2"), HasSubstr("--array is not"));
  EXPECT_THAT(outcome("-C a \t-t 5"), HasSubstr("--time is not"));
  EXPECT_THAT(outcome("--comment=\"it's #1\" -N2"), HasSubstr("--nodes is not"));
  for (const char* harmless : {"--qos=long  -C a", "--comment=\"a \\\" -t b\"", "--comment '-n 2'",
                               "--comment=a\\ -t", "--qos=long # not --time"}) {
    EXPECT_EQ(outcome(harmless), "no error") << harmless;
  }
}

TEST(Site, TheShippedExampleIsValid) {
  const Site site = site_of(read_text("jobs/slurm/site.toml"));
  EXPECT_EQ(site.ranks(), 2);
  EXPECT_EQ(site.time_limit(), 12 * 3600);
}

TEST(Site, FaultsAreNamed) {
  EXPECT_THAT(refusal("nodes = 1\npartiton = 'a'"),
              AllOf(HasSubstr("site.toml: line 2"), HasSubstr("did you mean `partition`")));
  EXPECT_THAT(refusal("time = '12h'"), HasSubstr("HH:MM:SS"));
  EXPECT_THAT(refusal("memory = '1.5G'"), HasSubstr("1500M"));
  EXPECT_THAT(refusal("array_cap = 0"), HasSubstr("at least 1"));
  EXPECT_THAT(refusal("nodes = 2\nlauncher = 'none'"), HasSubstr("2 ranks need a launcher"));
  EXPECT_THAT(refusal(R"(account = "a\ntouch b")"), HasSubstr("line break"));
  EXPECT_THAT(refusal(R"(directives = ["--qos=a\ntouch b"])"), HasSubstr("line break"));
  EXPECT_THAT(refusal("directives = ['qos=long']"), HasSubstr("no option of sbatch"));
  EXPECT_THAT(refusal("directives = ['-Jmine']"), HasSubstr("--job-name"));
  EXPECT_THAT(refusal("directives = ['--array 1-2']"), HasSubstr("array_cap"));
}

TEST(Site, GpusAreAskedForInAnyOfSlurmsWaysAndOnlyForTheJobsThatUseThem) {
  for (const std::string option :
       {"--gres=gpu:a100:2", "--gres gpu:2", "-G 2", "-G2", "--gpus=v100:2", "--gpus-per-task=2"}) {
    const Site site = site_of("directives = ['--qos=gpu " + option + " --gres=tmp:5G']");
    EXPECT_TRUE(site.uses_gpus) << option;
    EXPECT_EQ(site.gpus_per_node(), 2) << option;
    EXPECT_THAT(site.gpu_directives, ElementsAre(option));
    EXPECT_THAT(site.without_gpus().directives, ElementsAre("--qos=gpu --gres=tmp:5G"));
    EXPECT_TRUE(site.without_gpus().gpu_directives.empty());
  }
  for (const std::string option : {"--gres=gpu:0", "--gpus=0", "--gres-flags=enforce-binding"}) {
    EXPECT_FALSE(site_of("directives = ['" + option + "']").uses_gpus) << option;
  }
  const Site mixed = site_of("directives = ['--gres=gpu,tmp:5G,gpumem:20G', '--mem-per-gpu=8G']");
  EXPECT_THAT(mixed.without_gpus().directives, ElementsAre("--gres=tmp:5G"));
  EXPECT_EQ(mixed.memory_limit(), 0x1p33);
  EXPECT_FALSE(site_of("gpu_directives = ['--constraint=a100']").uses_gpus);
  EXPECT_FALSE(site_of("gpus = 0\ndirectives = ['--gpu-bind=closest']").uses_gpus);
  EXPECT_EQ(site_of("gpus = 1\nanalysis_partition = 'small'").without_gpus().partition, "small");
  EXPECT_EQ(site_of("partition = 'p'\nanalysis_partition = 'small'").without_gpus().partition, "p");
}

TEST(Site, MemoryIsCountedAsSlurmCountsIt) {
  EXPECT_EQ(site_of("").memory_limit(), 0);
  EXPECT_EQ(site_of("memory = 1500").memory_limit(), 1500 * 0x1p20);
  EXPECT_EQ(site_of("memory = '2gb'").memory_limit(), 0x1p31);
  EXPECT_EQ(site_of("tasks_per_node = 2\ncpus_per_task = 3\ndirectives = ['--mem-per-cpu 1G']")
                .memory_limit(),
            6 * 0x1p30);
}

}  // namespace
}  // namespace residua
