import pytest
import torch
import transformers

from surefoot import Scores, metrics
from surefoot.errors import InputError

pytest.importorskip("accelerate")
from surefoot.train.callbacks.transformers import PIDCallback

SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def images(seed, count=20):
    torch.manual_seed(seed)
    return [{"pixel_values": torch.randn(3, 8, 8), "labels": row % 3} for row in range(count)]


def make_trainer(folder, **changes):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_labels=3)
    model = transformers.ResNetForImageClassification(config)
    torch.nn.init.normal_(model.classifier[1].weight, std=2)  # overconfident from the start
    options = {
        "num_train_epochs": 4,
        "per_device_train_batch_size": 5,
        "gradient_accumulation_steps": 2,
        "learning_rate": 0.01,
        "eval_strategy": "epoch",
        "save_strategy": "epoch",
        "disable_tqdm": True,
        "use_cpu": True,
    }
    arguments = transformers.TrainingArguments(str(folder), **options | changes)
    return transformers.Trainer(model, arguments, train_dataset=images(1), eval_dataset=images(2))


def test_at_beta_one_it_is_the_plain_trainer(tmp_path):
    plain, ours = (make_trainer(tmp_path, optim="sgd", max_grad_norm=0) for _ in range(2))
    plain.model_accepts_loss_kwargs = False  # ResNet's own loss ignores the count of labels
    PIDCallback(ours, gains=(0, 0, 0))
    assert ours.train().training_loss == pytest.approx(plain.train().training_loss)
    torch.testing.assert_close(ours.model.state_dict(), plain.model.state_dict())


@pytest.mark.parametrize("changes", [{}, {"eval_strategy": "steps", "eval_steps": 2}])
def test_it_steers_by_the_evaluations_and_resumes(tmp_path, changes):
    trainer = make_trainer(tmp_path, **changes)
    callback = PIDCallback(trainer, period=2)
    trainer.train()
    beta, last = callback.loss.beta, trainer.state.log_history[-2]
    logits, labels, _ = trainer.predict(images(2))
    scores = Scores.from_logits(logits)
    assert last["beta"] == beta > 2
    assert last["confidence_gap"] == pytest.approx(metrics.signed_gap(scores, labels), abs=1e-5)
    assert last["eval_loss"] == pytest.approx(metrics.nll(scores, labels), rel=1e-4)
    trainer.evaluate(images(3))
    assert callback.loss.beta == beta

    resumed = make_trainer(tmp_path / "again", **changes)
    again = PIDCallback(resumed, period=2)
    resumed.train(str(tmp_path / "checkpoint-4"))
    assert again.loss.beta == pytest.approx(beta)
    torch.testing.assert_close(resumed.model.state_dict(), trainer.model.state_dict())


@pytest.mark.parametrize("average", [True, False])
def test_data_parallel_trains_as_one_device_does(tmp_path, monkeypatch, average):
    def trained(batch):
        options = {"optim": "sgd", "max_grad_norm": 0, "average_tokens_across_devices": average}
        trainer = make_trainer(tmp_path, per_device_train_batch_size=batch, **options)
        PIDCallback(trainer)
        loss = trainer.train().training_loss
        return loss, trainer.model.state_dict()

    alone = trained(6)
    # Without GPUs, DataParallel runs the whole batch, which gives what it would have gathered.
    monkeypatch.setattr(transformers.TrainingArguments, "n_gpu", 3)
    torch.testing.assert_close(trained(2), alone)


def test_token_labels_with_padding(tmp_path):
    trainer = make_trainer(tmp_path)
    PIDCallback(trainer)
    config = transformers.BertConfig(**SIZES, vocab_size=9, num_labels=3)
    model = transformers.BertForTokenClassification(config).eval()
    batch = {"input_ids": torch.randint(9, (2, 3)), "labels": torch.tensor([[0, 2, -100]] * 2)}
    torch.testing.assert_close(trainer.compute_loss(model, dict(batch)), model(**batch).loss)


def test_a_set_up_that_would_go_wrong_is_refused(tmp_path):
    with pytest.raises(InputError, match="eval_strategy"):
        PIDCallback(make_trainer(tmp_path, eval_strategy="no"))
    trainer = make_trainer(tmp_path)
    trainer.model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, vocab_size=9))
    with pytest.raises(InputError, match="generate"):
        PIDCallback(trainer)
